//! Loading kernels by the name of their crate.

use cuda_core::{CudaContext, CudaModule, DriverError};
use std::fmt;
use std::sync::Arc;

/// Why [`load_kernel_module`] failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum LtoirError {
    /// The code could not be read, or the driver refused it.
    Driver(DriverError),
}

impl fmt::Display for LtoirError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Driver(error) = self;
        error.fmt(f)
    }
}

impl std::error::Error for LtoirError {}

impl From<DriverError> for LtoirError {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

/// Loads `NAME.ptx`. If `name` is this program's own, it loads the kernels that are linked in,
/// which cannot be out of date.
pub fn load_kernel_module(
    ctx: &Arc<CudaContext>,
    name: &str,
) -> Result<Arc<CudaModule>, LtoirError> {
    let program = std::env::current_exe().unwrap_or_default();
    let program = program.file_name().unwrap_or_default().to_string_lossy();
    // Cargo adds a hyphen and a hash to the names of test programs.
    let is_own = program.replace('-', "_") == name.replace('-', "_")
        || program.rsplit_once('-').is_some_and(|(stem, hash)| stem == name && hash.len() == 16);
    Ok(match is_own {
        true => cuda_core::embedded::load(ctx)?,
        false => ctx.load_module_from_file(&format!("{name}.ptx"))?,
    })
}
