//! The driver's memory functions over raw addresses. Sizes are in bytes, and may be zero.
//!
//! # Safety
//! Each function needs the right context to be current, and live handles. Each range must be valid,
//! and stay so until the stream has done the work. Buffers do not learn of these uses.

#![allow(clippy::missing_safety_doc)]

use crate::DriverError;
use crate::error::{check, fetch};
use crate::sys::{self, CUdeviceptr, CUstream};
use std::ffi::c_void;

/// Allocates with `call`, and on failure says how much was asked for and how much is free.
fn allocate(
    bytes: usize,
    call: impl FnOnce(&mut CUdeviceptr) -> sys::CUresult,
) -> Result<CUdeviceptr, DriverError> {
    let mut address = 0;
    let status = if bytes == 0 { 0 } else { call(&mut address) };
    if status == sys::cudaError_enum_CUDA_ERROR_OUT_OF_MEMORY {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) };
        let sizes = format!("allocating {bytes} bytes on a device with {free} of {total} free");
        return Err(DriverError::during(status, &sizes));
    }
    check(status, format_args!("allocating {bytes} bytes on the device")).map(|()| address)
}

/// Enqueues with `call`, unless there is nothing to do.
fn transfer(
    bytes: usize,
    operation: &str,
    call: impl FnOnce() -> sys::CUresult,
) -> Result<(), DriverError> {
    if bytes == 0 { Ok(()) } else { check(call(), format_args!("{operation} ({bytes} bytes)")) }
}

/// Allocates in stream order, from the device's current pool.
pub unsafe fn malloc_async(stream: CUstream, bytes: usize) -> Result<CUdeviceptr, DriverError> {
    // SAFETY: the module's rules.
    allocate(bytes, |out| unsafe { sys::cuMemAllocAsync(out, bytes, stream) })
}

pub(crate) unsafe fn malloc_from_pool(
    pool: sys::CUmemoryPool,
    stream: CUstream,
    bytes: usize,
) -> Result<CUdeviceptr, DriverError> {
    // SAFETY: the module's rules.
    allocate(bytes, |out| unsafe { sys::cuMemAllocFromPoolAsync(out, bytes, pool, stream) })
}

/// Frees in stream order.
pub unsafe fn free_async(address: CUdeviceptr, stream: CUstream) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    let status = if address == 0 { 0 } else { unsafe { sys::cuMemFreeAsync(address, stream) } };
    check(status, "freeing device memory")
}

/// Allocates at once.
pub unsafe fn malloc_sync(bytes: usize) -> Result<CUdeviceptr, DriverError> {
    // SAFETY: the module's rules.
    allocate(bytes, |out| unsafe { sys::cuMemAlloc_v2(out, bytes) })
}

/// Frees at once.
pub unsafe fn free_sync(address: CUdeviceptr) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    let status = if address == 0 { 0 } else { unsafe { sys::cuMemFree_v2(address) } };
    check(status, "freeing device memory")
}

/// Enqueues a copy from the host.
pub unsafe fn memcpy_htod_async<T>(
    to: CUdeviceptr,
    from: *const T,
    bytes: usize,
    stream: CUstream,
) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    transfer(bytes, "copying to the device", || unsafe {
        sys::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream)
    })
}

/// Copies from the host, on the null stream.
pub unsafe fn memcpy_htod_sync<T>(
    to: CUdeviceptr,
    from: *const T,
    bytes: usize,
) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    transfer(bytes, "copying to the device", || unsafe {
        sys::cuMemcpyHtoD_v2(to, from.cast(), bytes)
    })
}

/// Enqueues a copy to the host.
pub unsafe fn memcpy_dtoh_async<T>(
    to: *mut T,
    from: CUdeviceptr,
    bytes: usize,
    stream: CUstream,
) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    transfer(bytes, "copying to the host", || unsafe {
        sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream)
    })
}

/// Enqueues a copy within device memory.
pub unsafe fn memcpy_dtod_async(
    to: CUdeviceptr,
    from: CUdeviceptr,
    bytes: usize,
    stream: CUstream,
) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    transfer(bytes, "copying on the device", || unsafe {
        sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
    })
}

/// Enqueues setting each byte to `value`.
pub unsafe fn memset_d8_async(
    to: CUdeviceptr,
    value: u8,
    bytes: usize,
    stream: CUstream,
) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    transfer(bytes, "filling memory", || unsafe { sys::cuMemsetD8Async(to, value, bytes, stream) })
}

/// Allocates pinned host memory.
pub unsafe fn malloc_host(bytes: usize) -> Result<*mut c_void, DriverError> {
    // SAFETY: the module's rules.
    fetch(std::ptr::null_mut(), format_args!("pinning {bytes} bytes on the host"), |out| unsafe {
        sys::cuMemAllocHost_v2(out, bytes.max(1))
    })
}

/// Frees what [`malloc_host`] gave.
pub unsafe fn free_host(address: *mut c_void) -> Result<(), DriverError> {
    // SAFETY: the module's rules.
    check(unsafe { sys::cuMemFreeHost(address) }, "freeing pinned memory")
}

/// The size of `len` elements, or an error if no allocation can be that large.
pub(crate) fn size_of_elements<T>(len: usize) -> Result<usize, DriverError> {
    const { assert!(align_of::<T>() <= crate::allocation::ALIGNMENT, "the alignment is over 256") };
    let too_large = |_| {
        let size = size_of::<T>();
        DriverError::invalid(format_args!("{len} elements of {size} bytes overflow an address"))
    };
    std::alloc::Layout::array::<T>(len).map(|layout| layout.size()).map_err(too_large)
}
