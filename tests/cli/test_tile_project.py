import shutil

from conftest import ROOT, Project

LIBRARY = """
#[cutile::module]
pub mod shared {
    use cutile::core::*;

    pub fn twice<const S: [i32; 1]>(x: Tile<f32, S>) -> Tile<f32, S> {
        x + x
    }

    #[cutile::entry]
    fn fill<T: ElementType, const B: i32>(z: &mut Tensor<T, { [B] }>, value: T) {
        z.store(value.broadcast(z.shape()));
    }
}
"""


def test_a_new_tile_project_and_a_library_of_kernels(outside):
    outside.rutile("new", "--tile", "tiles")
    project = Project(outside.folder / "tiles", outside.prefix, outside.target)
    shutil.copy(ROOT / "Cargo.lock", project.folder)
    first = project.rutile("run")
    assert "the last is 999.5" in first.stdout and "warning" not in first.stderr

    # The program takes a helper and an entry from another crate, and still checks its values.
    project.write("src/lib.rs", LIBRARY)
    project.replace("src/main.rs", "y.load_like(z)", "tiles::shared::twice(y.load_like(z))")
    project.replace(
        "src/main.rs",
        "api::full(0.5f32, &[n])",
        "tiles::shared::fill(api::zeros(&[n]).partition([64]), 0.25f32).first().unpartition()",
    )
    assert "the last is 999.5" in project.rutile("run").stdout
