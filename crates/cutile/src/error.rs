//! The errors of tensors and tile kernels.

use cuda_async::error::DeviceError;
use cuda_core::DriverError;
use std::fmt;

/// A `Result` with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A shape or a view that a tensor cannot take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorError(pub String);

/// Arguments or a grid that a kernel cannot be launched with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelLaunchError(pub String);

/// A kernel that cannot be compiled.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum JITError {
    /// The compiler's message, which names the source line where there is one.
    Generic(String),
}

/// Any failure.
pub enum Error {
    /// See [`TensorError`].
    Tensor(TensorError),
    /// See [`KernelLaunchError`].
    KernelLaunch(KernelLaunchError),
    /// See [`JITError`].
    JIT(JITError),
    /// An operation failed.
    Device(DeviceError),
    /// The driver refused.
    Driver(DriverError),
    /// An error of other code.
    Anyhow(anyhow::Error),
}

macro_rules! display {
    ($($trait:ident for $type:ty: |$this:ident| $shown:expr;)*) => {$(
        impl fmt::$trait for $type {
            fn fmt(&$this, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt($shown, f)
            }
        }
    )*};
}

// `unwrap` and `main` print the `Debug` form, and a message can have several lines.
display! {
    Display for TensorError: |self| &self.0;
    Display for KernelLaunchError: |self| &self.0;
    Display for JITError: |self| match self { Self::Generic(message) => message };
    Debug for JITError: |self| self;
    Debug for Error: |self| self;
    Display for Error: |self| match self {
        Self::Tensor(error) => error as &dyn fmt::Display,
        Self::KernelLaunch(error) => error,
        Self::JIT(error) => error,
        Self::Device(error) => error,
        Self::Driver(error) => error,
        Self::Anyhow(error) => error,
    };
}

impl std::error::Error for TensorError {}
impl std::error::Error for KernelLaunchError {}
impl std::error::Error for JITError {}
impl std::error::Error for Error {}

macro_rules! wraps {
    ($($variant:ident($type:ty)),*) => {$(
        impl From<$type> for Error {
            fn from(error: $type) -> Self {
                Self::$variant(error)
            }
        }
    )*};
}

wraps!(Tensor(TensorError), KernelLaunch(KernelLaunchError), JIT(JITError));
wraps!(Device(DeviceError), Driver(DriverError), Anyhow(anyhow::Error));

impl From<Error> for DeviceError {
    fn from(error: Error) -> Self {
        match error {
            Error::Tensor(TensorError(message))
            | Error::KernelLaunch(KernelLaunchError(message)) => Self::Launch(message),
            Error::JIT(JITError::Generic(message)) => Self::KernelCache(message),
            Error::Device(error) => error,
            Error::Driver(error) => error.into(),
            Error::Anyhow(error) => error.into(),
        }
    }
}

/// An [`Error::Tensor`].
pub fn tensor_error(message: &str) -> Error {
    TensorError(message.to_owned()).into()
}

/// An `Err` of [`Error::Tensor`].
pub fn tensor_error_result<R>(message: &str) -> Result<R> {
    Err(tensor_error(message))
}

/// An [`Error::KernelLaunch`].
pub fn kernel_launch_error(message: &str) -> Error {
    KernelLaunchError(message.to_owned()).into()
}

/// An `Err` of [`Error::KernelLaunch`].
pub fn kernel_launch_error_result<R>(message: &str) -> Result<R> {
    Err(kernel_launch_error(message))
}
