//! What launchers take.

use cuda_core::DeviceBuffer;

/// What a kernel can take by value: any `Copy` type, which reaches it in the host's layout.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel, because it is not `Copy`",
    note = "a kernel takes slices, `DisjointSlice`s and `Copy` values"
)]
pub trait KernelScalar: Copy {}
impl<T: Copy> KernelScalar for T {}

/// A buffer in rows of one width, for a `DisjointSlice<T, Runtime2DIndex>`. The host gives the
/// width, so that all threads agree on it.
pub struct RowWidth<'a, T> {
    pub(crate) buffer: &'a mut DeviceBuffer<T>,
    pub(crate) width: u32,
}

impl<'a, T> RowWidth<'a, T> {
    /// Lends `buffer` to a launch, in rows of `width` elements.
    pub fn new(buffer: &'a mut DeviceBuffer<T>, width: u32) -> Self {
        Self { buffer, width }
    }

    /// The elements of each row.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The elements of the whole buffer.
    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    /// Whether the buffer has no elements.
    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }
}
