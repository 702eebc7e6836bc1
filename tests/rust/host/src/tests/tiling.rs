//! The tiled orders of matrices.

use cuda_host::{to_k_major_f16, to_mn_major_f16};

#[test]
fn tiles_follow_each_other_down_the_columns() {
    let matrix: Vec<u16> = (0..16 * 24).collect();
    let (mut k_major, mut mn_major) = (matrix.clone(), matrix.clone());
    to_k_major_f16(&matrix, &mut k_major, 16, 24);
    to_mn_major_f16(&matrix, &mut mn_major, 16, 24);
    let places = [1, 8, 64, 128, 383];
    assert_eq!(places.map(|at| k_major[at]), [1, 24, 8 * 24, 8, 383]);
    assert_eq!(places.map(|at| mn_major[at]), [24, 1, 8 * 24, 8, 383]);
}
