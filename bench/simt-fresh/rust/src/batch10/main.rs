//! Batch 10 of the suite `simt-fresh`.

#![forbid(unsafe_code)]

mod big_sqrt;
mod boruvka;
mod convex_hull;
mod eddy_viscosity;
mod ewald;
mod fast_corners;
mod gorilla;
mod http_requests;
mod ising;
mod line_breaks;
mod mttkrp;
mod pbkdf2;

fn main() -> std::process::ExitCode {
    bench_simt_fresh::run(
        10,
        &[
            ("pbkdf2", pbkdf2::row),
            ("big_sqrt", big_sqrt::row),
            ("http_requests", http_requests::row),
            ("boruvka", boruvka::row),
            ("mttkrp", mttkrp::row),
            ("ewald", ewald::row),
            ("eddy_viscosity", eddy_viscosity::row),
            ("fast_corners", fast_corners::row),
            ("convex_hull", convex_hull::row),
            ("ising", ising::row),
            ("line_breaks", line_breaks::row),
            ("gorilla", gorilla::row),
        ],
    )
}
