//! The device side: what the functions of a `#[cutile::module]` are written with.
//!
//! A kernel is ordinary Rust that one block runs, in which [`Tile`]s are values. rustc checks and
//! compiles it with each tile as an opaque handle and each operation as a call. At the first
//! launch the tile compiler fills in the generic parameters, and chooses threads and layouts.
//!
//! Calling any of this on the host panics.

mod abi;
mod bounded;
mod debug;
mod element;
mod elementwise;
mod hints;
mod mapped;
mod math;
mod matrix;
mod modes;
mod partition;
mod pointer;
mod raw;
mod reduce;

mod shapes;
mod steps;
mod tensor;
mod tile;
mod view;
pub(crate) mod views;

#[doc(hidden)]
#[path = "entry.rs"]
pub mod __expand;

#[doc(inline)]
pub use crate::{
    __const_array as const_array, __const_shape as const_shape, __const_shape as shape,
    __cuda_tile_assert as cuda_tile_assert, __cuda_tile_print as cuda_tile_print,
};
pub use bounded::*;
pub use cuda_core::{f4e2m1fn, f4e2m1fnx2, f8e4m3fn, f8e5m2, f8e8m0fnu, i4, tf32};
pub use debug::print_tko;
pub use element::{ByteElement, ElementType, Scalar, ceil_div, convert_scalar, max, min};
pub use elementwise::*;
pub use half::{bf16, f16};
pub use hints::*;
pub use mapped::*;
pub use math::*;
pub use matrix::*;
pub use modes::*;
pub use partition::*;
pub use pointer::*;
pub use reduce::*;
pub use shapes::{
    Array, Computed, Dims, DynamicDims, Extent, Lit, Shape, get_shape_dim, permute_array,
};
pub use tensor::*;
pub use tile::*;

/// This block's position in the grid.
#[inline]
pub fn get_tile_block_id() -> (i32, i32, i32) {
    (abi::block_id(0), abi::block_id(1), abi::block_id(2))
}

/// The size of the grid.
#[inline]
pub fn get_num_tile_blocks() -> (i32, i32, i32) {
    (abi::block_count(0), abi::block_count(1), abi::block_count(2))
}

/// This block's position along one axis of the grid.
#[inline]
#[track_caller]
pub fn program_id(axis: i32) -> i32 {
    <[i32; 3]>::from(get_tile_block_id())[axis as usize]
}

/// The size of the grid along one axis.
#[inline]
#[track_caller]
pub fn num_programs(axis: i32) -> i32 {
    <[i32; 3]>::from(get_num_tile_blocks())[axis as usize]
}
