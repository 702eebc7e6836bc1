//! Unchecked tile operations: atomic updates of whole tiles, and gathered and strided views.

pub use crate::core::views::*;
