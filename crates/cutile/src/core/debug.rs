//! Printing and assertions.

use super::abi;
use super::element::ElementType;
use super::pointer::Token;
use super::raw::{Handle, NONE};
use super::shapes::{Dims, Shape};
use super::tile::{Tile, constant};

/// A scalar or a tile.
pub trait Printable {
    /// Adds the value to a list of things to print.
    fn after(self, head: Handle) -> Handle;
}

impl<E: ElementType, S: Dims> Printable for Tile<E, S> {
    #[inline(always)]
    fn after(self, head: Handle) -> Handle {
        abi::printed(head, self.handle)
    }
}

impl<E: ElementType> Printable for E {
    #[inline(always)]
    fn after(self, head: Handle) -> Handle {
        constant(self, Shape::<()>::fixed()).after(head)
    }
}

/// Prints a list of values.
#[inline(always)]
pub fn print(format: &str, values: Handle) {
    abi::print(format.as_ptr(), format.len(), values);
}

/// Prints a tile in place of the `{}` or the `%` conversion in a constant text.
#[inline]
pub fn print_tko<E: ElementType, S: Dims>(
    format: &str,
    tile: Tile<E, S>,
    _token: Option<Token>,
) -> Token {
    print(format, tile.after(NONE));
    Token::new()
}

/// Prints scalars and tiles in place of each `{}`, once for each block.
#[macro_export]
#[doc(hidden)]
macro_rules! __cuda_tile_print {
    ($format:expr $(, $value:expr)* $(,)?) => {{
        let values = 0;
        $(let values = $crate::core::__expand::Printable::after($value, values);)*
        $crate::core::__expand::print($format, values)
    }};
}

/// Panics with a message unless a scalar condition holds.
#[macro_export]
#[doc(hidden)]
macro_rules! __cuda_tile_assert {
    ($condition:expr, $message:literal $(,)?) => {
        // With one argument, `panic!` would not fold the literal into its text.
        ::core::assert!($condition, "{}{}", $message, "")
    };
}
