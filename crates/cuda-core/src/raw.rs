//! Raw driver calls under cutile-rs's names. Unlike those in [`crate::memory`], they take a
//! [`Stream`] and make its context current, and the copies count elements. Those that return no
//! `Result` panic on a failure.
//!
//! # Safety
//! Each range must be valid, and stay so until the stream has done the work.

#![allow(clippy::missing_safety_doc)]

use crate::context::{compute_capability, device_attribute};
use crate::error::check;
use crate::sys::{self, CUdeviceptr};
use crate::{DriverError, MemPool, Stream, memory};

fn bound(stream: &Stream) -> Result<sys::CUstream, DriverError> {
    stream.context().bind_to_thread()?;
    Ok(stream.cu_stream())
}

#[track_caller]
fn expect<T>(stream: &Stream, call: impl FnOnce(sys::CUstream) -> Result<T, DriverError>) -> T {
    bound(stream).and_then(call).expect("the functions of cuda_core::memory return this error")
}

/// Initialises the driver. Every other function does so by itself. `flags` must be 0.
pub unsafe fn init(flags: u32) -> Result<(), DriverError> {
    // SAFETY: the driver checks the flags.
    check(unsafe { sys::cuInit(flags) }, "starting the driver")
}

/// Allocates in stream order. The caller frees the memory.
pub unsafe fn malloc_async(bytes: usize, stream: &Stream) -> CUdeviceptr {
    // SAFETY: the stream is alive.
    expect(stream, |raw| unsafe { memory::malloc_async(raw, bytes) })
}

/// Allocates from `pool` in stream order. The caller frees the memory.
pub unsafe fn malloc_from_pool_async(bytes: usize, pool: &MemPool, stream: &Stream) -> CUdeviceptr {
    // SAFETY: the pool and the stream are alive.
    expect(stream, |raw| unsafe { memory::malloc_from_pool(pool.cu_pool(), raw, bytes) })
}

/// Frees in stream order. No later work may use the memory. A failure goes to `check_err`.
pub unsafe fn free_async(address: CUdeviceptr, stream: &Stream) {
    // SAFETY: the caller vouches for the memory.
    stream
        .context()
        .record_err(bound(stream).and_then(|raw| unsafe { memory::free_async(address, raw) }));
}

/// Enqueues setting each byte of a range, which must outlive the work, to `value`.
pub unsafe fn memset_d8_async(
    to: CUdeviceptr,
    value: u8,
    bytes: usize,
    stream: &Stream,
) -> Result<(), DriverError> {
    // SAFETY: the caller vouches for the range.
    unsafe { memory::memset_d8_async(to, value, bytes, bound(stream)?) }
}

/// Enqueues a copy of `len` elements from the host. Both ranges must outlive the work.
pub unsafe fn memcpy_htod_async<T>(to: CUdeviceptr, from: *const T, len: usize, stream: &Stream) {
    // SAFETY: the caller vouches for the ranges.
    expect(stream, |raw| unsafe { memory::memcpy_htod_async(to, from, len * size_of::<T>(), raw) })
}

/// Enqueues a copy of `len` elements to the host. Both ranges must outlive the work.
pub unsafe fn memcpy_dtoh_async<T>(to: *mut T, from: CUdeviceptr, len: usize, stream: &Stream) {
    // SAFETY: the caller vouches for the ranges.
    expect(stream, |raw| unsafe { memory::memcpy_dtoh_async(to, from, len * size_of::<T>(), raw) })
}

/// Enqueues a copy of `len` elements within device memory. Both ranges must outlive the work.
pub unsafe fn memcpy_dtod_async<T>(
    to: CUdeviceptr,
    from: CUdeviceptr,
    len: usize,
    stream: &Stream,
) {
    // SAFETY: the caller vouches for the ranges.
    expect(stream, |raw| unsafe { memory::memcpy_dtod_async(to, from, len * size_of::<T>(), raw) })
}

/// The device's clock rate in kHz.
pub fn get_device_clock_rate(device: sys::CUdevice) -> Result<i32, DriverError> {
    Ok(device_attribute(device, sys::CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?
        as i32)
}

/// The device's architecture, such as `sm_90`.
pub fn get_device_sm_name(device: sys::CUdevice) -> Result<String, DriverError> {
    compute_capability(device).map(|(major, minor)| format!("sm_{major}{minor}"))
}
