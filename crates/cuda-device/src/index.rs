//! Index witnesses: values that prove an index to be this thread's alone.

use crate::disjoint::DisjointSlice;
use crate::thread::*;
use core::fmt;
use core::marker::PhantomData;

/// One element for each thread of a launch along x.
pub enum Index1D {}

/// One element for each thread of a launch along x and y, in rows of `ROW_STRIDE` elements.
pub enum Index2D<const ROW_STRIDE: usize> {}

/// Like [`Index2D`], with a row width that the host gives to the slice.
pub enum Runtime2DIndex {}

/// One element for each warp of a launch along x.
pub enum WarpIndex {}

pub(crate) mod sealed {
    pub trait Sealed {}
}
impl sealed::Sealed for Index1D {}
impl<const ROW_STRIDE: usize> sealed::Sealed for Index2D<ROW_STRIDE> {}
impl sealed::Sealed for Runtime2DIndex {}
impl sealed::Sealed for WarpIndex {}

/// An index space in which an index is one number.
pub trait FlatIndexSpace: sealed::Sealed {}
impl FlatIndexSpace for Index1D {}
impl<const ROW_STRIDE: usize> FlatIndexSpace for Index2D<ROW_STRIDE> {}
impl FlatIndexSpace for WarpIndex {}

/// An index space in which a thread's index follows from its position alone.
pub trait IndexFormula: FlatIndexSpace + Sized {
    /// This thread's index, if it has one.
    #[doc(hidden)]
    fn own_index<'kernel>() -> Option<ThreadIndex<'kernel, Self>>;
}

impl IndexFormula for Index1D {
    #[inline(always)]
    fn own_index<'kernel>() -> Option<ThreadIndex<'kernel, Self>> {
        Some(index_1d())
    }
}

impl<const ROW_STRIDE: usize> IndexFormula for Index2D<ROW_STRIDE> {
    #[inline(always)]
    fn own_index<'kernel>() -> Option<ThreadIndex<'kernel, Self>> {
        index_2d()
    }
}

/// An index that no other thread of the launch has in `Space`.
///
/// Safe code cannot make one up, copy it, or pass it to another thread.
pub struct ThreadIndex<'kernel, Space = Index1D> {
    pub(crate) row: usize,
    /// The whole index, in a flat space.
    pub(crate) column: usize,
    pub(crate) valid: bool,
    owner: PhantomData<(&'kernel (), *mut Space)>,
}

impl<Space> ThreadIndex<'_, Space> {
    #[inline(always)]
    pub(crate) fn new(row: usize, column: usize, valid: bool) -> Self {
        Self { row, column, valid, owner: PhantomData }
    }

    /// Whether the launch's shape makes this index unique. A slice refuses one that is not.
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        self.valid
    }
}

impl<Space: FlatIndexSpace> ThreadIndex<'_, Space> {
    /// The index as a number.
    #[inline(always)]
    pub fn get(&self) -> usize {
        self.column
    }

    /// Whether the index is valid and below `len`.
    #[inline(always)]
    pub fn in_bounds(&self, len: usize) -> bool {
        self.valid & (self.column < len)
    }
}

impl ThreadIndex<'_, Runtime2DIndex> {
    /// The thread's position in the grid along y.
    #[inline(always)]
    pub fn row(&self) -> usize {
        self.row
    }

    /// The thread's position in the grid along x.
    #[inline(always)]
    pub fn col(&self) -> usize {
        self.column
    }
}

impl<Space> fmt::Debug for ThreadIndex<'_, Space> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { row, column, valid, .. } = self;
        write!(f, "ThreadIndex {{ row: {row}, column: {column}, valid: {valid} }}")
    }
}

// No extent is 0, so the extents are all 1 exactly when their union is.
#[inline(always)]
fn z_unused() -> bool {
    blockDim_z() | gridDim_z() == 1
}

#[inline(always)]
fn y_and_z_unused() -> bool {
    blockDim_y() | gridDim_y() | blockDim_z() | gridDim_z() == 1
}

/// The thread's position in the grid along x.
#[inline(always)]
pub fn index_2d_col() -> usize {
    blockIdx_x() as usize * blockDim_x() as usize + threadIdx_x() as usize
}

/// The thread's position in the grid along y.
#[inline(always)]
pub fn index_2d_row() -> usize {
    // At most 65,535 blocks of 1,024 threads.
    (blockIdx_y() * blockDim_y() + threadIdx_y()) as usize
}

/// The thread's position in the grid along x. It is valid unless the launch extends along y or z.
#[inline(always)]
pub fn index_1d<'kernel>() -> ThreadIndex<'kernel> {
    ThreadIndex::new(0, index_2d_col(), y_and_z_unused())
}

/// `row * ROW_STRIDE + column`; `None` beyond the row's end, or if the launch extends along z.
#[inline(always)]
pub fn index_2d<'kernel, const ROW_STRIDE: usize>()
-> Option<ThreadIndex<'kernel, Index2D<ROW_STRIDE>>> {
    let column = index_2d_col();
    let index = index_2d_row().checked_mul(ROW_STRIDE)?.checked_add(column)?;
    (z_unused() & (column < ROW_STRIDE)).then(|| ThreadIndex::new(0, index, true))
}

/// The thread's row and column; `None` beyond the slice's width, or if the launch extends along z.
#[inline(always)]
pub fn index_2d_runtime<'kernel, T>(
    slice: &DisjointSlice<'_, T, Runtime2DIndex>,
) -> Option<ThreadIndex<'kernel, Runtime2DIndex>> {
    let column = index_2d_col();
    (z_unused() & (column < slice.row_width() as usize))
        .then(|| ThreadIndex::new(index_2d_row(), column, true))
}

/// The warp's position in the grid, for its first lane; `None` for the other lanes, or if the
/// launch extends along y or z.
#[inline(always)]
pub fn warp_index<'kernel>() -> Option<ThreadIndex<'kernel, WarpIndex>> {
    let first_of_block = blockIdx_x() as usize * blockDim_x().div_ceil(32) as usize;
    (y_and_z_unused() & threadIdx_x().is_multiple_of(32))
        .then(|| ThreadIndex::new(0, first_of_block + threadIdx_x() as usize / 32, true))
}
