//! The paths that programs for cutile-rs import from its compiler crate. Rutile's tile compiler is
//! `librutile_jit.so`; new programs need only `cutile`.

pub use cutile::cutile_compiler::*;
