//! Matrices in the order in which tensor cores read them from shared memory without a swizzle.
//!
//! The matrix is cut into tiles of 8 x 8, which follow each other down the columns. Within a tile,
//! the K-major order runs along the rows and the MN-major order down the columns.

/// The side of a tile.
pub const TILE_SIZE: usize = 8;

fn tile_start(row: usize, col: usize, total_rows: usize) -> usize {
    (col / TILE_SIZE * total_rows + row / TILE_SIZE * TILE_SIZE) * TILE_SIZE
}

/// Where an element goes in the K-major order.
pub fn k_major_index(row: usize, col: usize, total_rows: usize, _total_cols: usize) -> usize {
    tile_start(row, col, total_rows) + row % TILE_SIZE * TILE_SIZE + col % TILE_SIZE
}

/// Where an element goes in the MN-major order.
pub fn mn_major_index(row: usize, col: usize, total_rows: usize, _total_cols: usize) -> usize {
    tile_start(row, col, total_rows) + col % TILE_SIZE * TILE_SIZE + row % TILE_SIZE
}

fn reorder<T: Copy>(
    src: &[T],
    dst: &mut [T],
    rows: usize,
    cols: usize,
    index: fn(usize, usize, usize, usize) -> usize,
) {
    let whole_tiles = rows.is_multiple_of(TILE_SIZE) && cols.is_multiple_of(TILE_SIZE);
    assert!(whole_tiles, "{rows} x {cols} is no whole number of 8 x 8 tiles");
    let fits = rows.checked_mul(cols) == Some(src.len()) && src.len() == dst.len();
    assert!(fits, "a matrix of {rows} x {cols} is not in {} and {} elements", src.len(), dst.len());
    for (at, &element) in src.iter().enumerate() {
        dst[index(at / cols, at % cols, rows, cols)] = element;
    }
}

/// Copies a row-major matrix of 16-bit elements into the K-major order.
///
/// # Panics
/// Unless both sides are multiples of 8, and both slices hold exactly the matrix.
pub fn to_k_major_f16<T: Copy>(src: &[T], dst: &mut [T], rows: usize, cols: usize) {
    reorder(src, dst, rows, cols, k_major_index);
}

/// Like [`to_k_major_f16`], into the MN-major order.
pub fn to_mn_major_f16<T: Copy>(src: &[T], dst: &mut [T], rows: usize, cols: usize) {
    reorder(src, dst, rows, cols, mn_major_index);
}

/// Prints where `index` puts each element, as a table.
pub fn print_layout_indices(
    rows: usize,
    cols: usize,
    index: impl Fn(usize, usize, usize, usize) -> usize,
) {
    for row in 0..rows {
        println!(
            "{}",
            String::from_iter((0..cols).map(|col| format!("{:5}", index(row, col, rows, cols))))
        );
    }
}
