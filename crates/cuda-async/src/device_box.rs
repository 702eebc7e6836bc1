//! Typed device memory that is freed in stream order.

use crate::device_buffer::DeviceBuffer;
pub use crate::device_buffer::DevicePointer;
use cuda_core::sys::CUdeviceptr;
use std::marker::PhantomData;

/// Owns a slice in device memory. Dropping it does not wait: the free follows its last use.
#[derive(Debug)]
pub struct DeviceBox<T: ?Sized> {
    pub(crate) bytes: DeviceBuffer,
    len: usize,
    contents: PhantomData<T>,
}

impl<T> DeviceBox<[T]> {
    /// Takes over an allocation of `len` elements.
    ///
    /// # Safety
    /// As for [`DeviceBuffer::from_raw_parts`].
    pub unsafe fn from_raw_parts(dptr: CUdeviceptr, len: usize, device_id: usize) -> Self {
        let size = len.checked_mul(size_of::<T>()).expect("the size overflows an address");
        // SAFETY: the caller vouches for the allocation.
        let bytes = unsafe { DeviceBuffer::from_raw_parts(dptr, size, device_id) };
        Self { bytes, len, contents: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first element's address.
    pub fn cu_deviceptr(&self) -> CUdeviceptr {
        self.bytes.cu_deviceptr()
    }

    /// A pointer to the first element.
    pub fn device_pointer(&self) -> DevicePointer<T> {
        // SAFETY: the box holds `T`s there.
        unsafe { DevicePointer::from_cu_deviceptr(self.cu_deviceptr()) }
    }

    /// The device's number.
    pub fn device_id(&self) -> usize {
        self.bytes.device_id()
    }
}
