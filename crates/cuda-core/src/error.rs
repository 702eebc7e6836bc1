//! Errors of the driver and the runtime.

use crate::{lock, sys};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::fmt::{self, Display};
use std::sync::Mutex;

unsafe extern "C" {
    fn rutile_panic_report() -> *const c_char;
}

/// An error code of the CUDA driver.
///
/// The value is only the code. When printed, it shows the full story of the latest failure with
/// that code, on this thread if there was one: the operation, the sizes, a kernel's panic message.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DriverError(pub sys::CUresult);

static LATEST: Mutex<BTreeMap<sys::CUresult, String>> = Mutex::new(BTreeMap::new());
thread_local! {
    static LATEST_HERE: RefCell<BTreeMap<sys::CUresult, String>> = RefCell::default();
}

impl DriverError {
    /// The driver's name for the code, such as `CUDA_ERROR_OUT_OF_MEMORY`.
    pub fn error_name(&self) -> Result<&CStr, DriverError> {
        self.text(sys::cuGetErrorName)
    }

    /// The driver's words for the code.
    pub fn error_string(&self) -> Result<&CStr, DriverError> {
        self.text(sys::cuGetErrorString)
    }

    /// Whether the driver is too old for the PTX that it was given.
    pub fn is_unsupported_ptx_version(&self) -> bool {
        self.0 == sys::cudaError_enum_CUDA_ERROR_UNSUPPORTED_PTX_VERSION
    }

    /// An error with this code that prints as `message`.
    #[doc(hidden)]
    #[cold]
    pub fn with_message(code: sys::CUresult, message: String) -> Self {
        // A thread that is ending has no record of its own, and falls back on the shared one.
        _ = LATEST_HERE.try_with(|latest| latest.borrow_mut().insert(code, message.clone()));
        lock(&LATEST).insert(code, message);
        Self(code)
    }

    /// An argument that was refused before it reached the driver.
    #[cold]
    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::with_message(sys::cudaError_enum_CUDA_ERROR_INVALID_VALUE, message.to_string())
    }

    /// The failure of a driver call that was made for `operation`.
    #[cold]
    pub(crate) fn during(code: sys::CUresult, operation: &dyn Display) -> Self {
        // Every later call fails with a fault too, destructors among them. The first says the most.
        if Self(code).is_fault() && lock(&LATEST).contains_key(&code) {
            return Self(code);
        }
        let cause = sys::runtime::take_lookup_failure().unwrap_or_else(|| Self(code).describe());
        let message = match Self(code).kernel_panic() {
            Some(report) => format!("{report}\n{operation}: {cause}"),
            None => format!("{operation}: {cause}"),
        };
        Self::with_message(code, message)
    }

    fn text(
        &self,
        query: unsafe fn(sys::CUresult, *mut *const c_char) -> sys::CUresult,
    ) -> Result<&'static CStr, DriverError> {
        let mut text = std::ptr::null();
        // SAFETY: the pointer is to a local.
        let status = unsafe { query(self.0, &mut text) };
        if status != 0 || text.is_null() {
            sys::runtime::take_lookup_failure();
            return Err(Self(status.max(sys::cudaError_enum_CUDA_ERROR_INVALID_VALUE)));
        }
        // SAFETY: the driver's texts are constants, and it is never unloaded.
        Ok(unsafe { CStr::from_ptr(text) })
    }

    fn describe(&self) -> String {
        match (self.error_name(), self.error_string()) {
            (Ok(name), Ok(words)) => {
                format!("{} ({})", name.to_string_lossy(), words.to_string_lossy())
            }
            _ => format!("CUDA error {}", self.0),
        }
    }

    /// Whether a kernel has failed, which the driver then reports at every call.
    fn is_fault(&self) -> bool {
        let faults = sys::cudaError_enum_CUDA_ERROR_HARDWARE_STACK_ERROR
            ..=sys::cudaError_enum_CUDA_ERROR_LAUNCH_FAILED;
        faults.contains(&self.0)
            || matches!(
                self.0,
                sys::cudaError_enum_CUDA_ERROR_ILLEGAL_ADDRESS
                    | sys::cudaError_enum_CUDA_ERROR_ASSERT
            )
    }

    fn kernel_panic(&self) -> Option<String> {
        if !self.is_fault() {
            return None;
        }
        // SAFETY: the report is null, or a text that lasts until this thread asks again.
        let report = unsafe { rutile_panic_report().as_ref().map(|text| CStr::from_ptr(text)) }?;
        Some(report.to_string_lossy().trim_end().to_owned()).filter(|text| !text.is_empty())
    }
}

impl Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let here = LATEST_HERE.try_with(|latest| latest.borrow().get(&self.0).cloned());
        let message = here.ok().flatten().or_else(|| lock(&LATEST).get(&self.0).cloned());
        f.write_str(&message.unwrap_or_else(|| self.describe()))
    }
}

impl fmt::Debug for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DriverError({}, {self})", self.0)
    }
}

impl std::error::Error for DriverError {}

/// Turns what a driver function returned into a `Result`.
pub trait IntoResult<T> {
    /// `Ok` if the code is `CUDA_SUCCESS`.
    fn result(self) -> Result<T, DriverError>;
}

impl IntoResult<()> for sys::CUresult {
    #[inline]
    fn result(self) -> Result<(), DriverError> {
        check(self, "calling the driver")
    }
}

impl<T> IntoResult<T> for (sys::CUresult, T) {
    fn result(self) -> Result<T, DriverError> {
        self.0.result().map(|()| self.1)
    }
}

/// Turns the status of a function in Rutile's C interface into a `Result` that keeps its text.
#[doc(hidden)]
pub fn runtime_result(status: sys::CUresult) -> Result<(), DriverError> {
    match status {
        0 => Ok(()),
        _ => Err(DriverError::with_message(status, sys::runtime::last_error())),
    }
}

#[inline]
pub(crate) fn check(status: sys::CUresult, operation: impl Display) -> Result<(), DriverError> {
    match status {
        0 => Ok(()),
        _ => Err(DriverError::during(status, &operation)),
    }
}

/// Calls a driver function that writes one value, which starts as `initial`.
#[inline]
pub(crate) fn fetch<T>(
    mut initial: T,
    operation: impl Display,
    call: impl FnOnce(&mut T) -> sys::CUresult,
) -> Result<T, DriverError> {
    check(call(&mut initial), operation).map(|()| initial)
}

/// The answer of `cuStreamQuery` or `cuEventQuery`.
pub(crate) fn readiness(status: sys::CUresult, operation: &str) -> Result<bool, DriverError> {
    match status {
        sys::cudaError_enum_CUDA_ERROR_NOT_READY => Ok(false),
        _ => check(status, operation).map(|()| true),
    }
}
