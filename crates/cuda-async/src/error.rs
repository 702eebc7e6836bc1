//! The error of device operations.

use cuda_core::DriverError;
use std::fmt;

/// Why an operation failed.
#[derive(Clone, PartialEq, Eq)]
pub enum DeviceError {
    /// The driver refused, or a kernel faulted.
    Driver(DriverError),
    /// A device is not set up as the operation needs.
    Context {
        /// The device's number.
        device_id: usize,
        /// What is wrong.
        message: String,
    },
    /// A kernel could not be compiled or found.
    KernelCache(String),
    /// The operation could not be given a stream.
    Scheduling(String),
    /// The arguments or the shape of a launch are wrong.
    Launch(String),
    /// An operation was misused.
    Internal(String),
    /// An error of other code.
    Anyhow(String),
}

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver(error) => error.fmt(f),
            Self::Context { device_id, message } => write!(f, "{message} (device_id={device_id})"),
            Self::KernelCache(message)
            | Self::Scheduling(message)
            | Self::Launch(message)
            | Self::Internal(message)
            | Self::Anyhow(message) => f.write_str(message),
        }
    }
}

/// As `Display`, since `unwrap` and `main` print this form, and a message can have several lines.
impl fmt::Debug for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for DeviceError {}

impl From<DriverError> for DeviceError {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

impl From<anyhow::Error> for DeviceError {
    fn from(error: anyhow::Error) -> Self {
        Self::Anyhow(format!("{error:#}"))
    }
}

/// A [`DeviceError::Context`].
pub fn device_error(device_id: usize, message: &str) -> DeviceError {
    DeviceError::Context { device_id, message: message.to_owned() }
}

/// A [`DeviceError::Context`], unless `holds`.
pub fn device_assert(device_id: usize, holds: bool, message: &str) -> Result<(), DeviceError> {
    if holds { Ok(()) } else { Err(device_error(device_id, message)) }
}

/// A [`DeviceError::Launch`], unless `holds`.
pub fn kernel_launch_assert(holds: bool, message: &str) -> Result<(), DeviceError> {
    if holds { Ok(()) } else { Err(DeviceError::Launch(message.to_owned())) }
}
