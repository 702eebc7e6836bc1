//! A context under cutile-rs's name.

use crate::error::fetch;
use crate::timeline::Timeline;
use crate::{CudaContext, CudaEvent, CudaStream, DriverError, ForeignOwner, sys};
use std::ffi::{c_int, c_void};
use std::sync::Arc;

/// A device with its context. It dereferences to the [`CudaContext`], so it has all of that type's
/// methods and can be passed wherever one is wanted.
#[derive(Debug, PartialEq, Eq)]
pub struct Device {
    context: Arc<CudaContext>,
}

impl Device {
    /// Device `ordinal`, with its primary context.
    pub fn new(ordinal: usize) -> Result<Arc<Self>, DriverError> {
        Ok(Arc::new(Self { context: CudaContext::new(ordinal)? }))
    }

    /// The device of `context`.
    pub fn from_context(context: &Arc<CudaContext>) -> Arc<Self> {
        Arc::new(Self { context: context.clone() })
    }

    /// Uses a context that other code owns.
    ///
    /// # Safety
    /// The handles must be of device `ordinal`, and outlive everything made from the result.
    pub unsafe fn borrow_raw(cu_ctx: *mut c_void, cu_device: c_int, ordinal: usize) -> Arc<Self> {
        Self::from_context(&CudaContext::wrap(cu_ctx.cast(), cu_device, ordinal, None))
    }

    /// Uses a context that `owner` keeps alive.
    ///
    /// # Safety
    /// The handles must be of device `ordinal`, and live as long as `owner`.
    pub unsafe fn borrow_with_owner(
        cu_ctx: *mut c_void,
        cu_device: c_int,
        ordinal: usize,
        owner: Arc<dyn ForeignOwner>,
    ) -> Arc<Self> {
        Self::from_context(&CudaContext::wrap(cu_ctx.cast(), cu_device, ordinal, Some(owner)))
    }

    /// The number of devices.
    pub fn device_count() -> Result<i32, DriverError> {
        // SAFETY: the pointer is to a local.
        fetch(0, "looking for a GPU", |out| unsafe { sys::cuDeviceGetCount(out) })
    }

    /// The driver's handle of device `ordinal`.
    pub fn raw_device(ordinal: usize) -> Result<sys::CUdevice, DriverError> {
        let count = Self::device_count()?;
        if ordinal >= count as usize {
            return Err(DriverError::with_message(
                sys::cudaError_enum_CUDA_ERROR_INVALID_DEVICE,
                format!("there is no device {ordinal}: {count} can be seen, numbered from 0"),
            ));
        }
        // SAFETY: the pointer is to a local.
        fetch(0, "opening a device", |out| unsafe { sys::cuDeviceGet(out, ordinal as c_int) })
    }

    /// The context.
    #[inline]
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// The device's name.
    pub fn name(&self) -> Result<String, DriverError> {
        self.context.device_name()
    }

    /// A new stream, which does not wait for the null stream.
    pub fn new_stream(self: &Arc<Self>) -> Result<Arc<CudaStream>, DriverError> {
        Ok(CudaStream::wrap(Timeline::create(&self.handle)?, self.clone(), None))
    }

    /// A new event that keeps time.
    pub fn new_event(&self) -> Result<CudaEvent, DriverError> {
        self.context.new_event(Some(sys::CUevent_flags_enum_CU_EVENT_DEFAULT))
    }
}

impl std::ops::Deref for Device {
    type Target = Arc<CudaContext>;

    #[inline]
    fn deref(&self) -> &Arc<CudaContext> {
        &self.context
    }
}
