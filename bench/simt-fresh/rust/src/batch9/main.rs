//! Batch 9 of the suite `simt-fresh`.

#![forbid(unsafe_code)]

mod bond_yields;
mod ipv6;
mod long_division;
mod louvain;
mod poker;
mod range_sums;
mod rans_decode;
mod shake;
mod sonar;
mod stereo;
mod voxel_rays;
mod xxhash;

fn main() -> std::process::ExitCode {
    bench_simt_fresh::run(
        9,
        &[
            ("xxhash", xxhash::row),
            ("long_division", long_division::row),
            ("ipv6", ipv6::row),
            ("louvain", louvain::row),
            ("shake", shake::row),
            ("voxel_rays", voxel_rays::row),
            ("poker", poker::row),
            ("rans_decode", rans_decode::row),
            ("sonar", sonar::row),
            ("bond_yields", bond_yields::row),
            ("range_sums", range_sums::row),
            ("stereo", stereo::row),
        ],
    )
}
