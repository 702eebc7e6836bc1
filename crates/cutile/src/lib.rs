//! Tile kernels, and the tensors that they work on.

#[doc(hidden)]
pub mod signature;
