//! Buffers, launches and handles, one at a time.

use crate::*;
use cuda_async::prelude::*;
use cuda_core::{Device, DeviceBuffer, DeviceCopy, PinnedHostBuffer, Stream, sys};
use std::num::NonZeroU32;

#[test]
fn derived_types_and_niches_make_the_round_trip() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    struct Pair<T>(u8, [T; 2], Option<NonZeroU32>);

    let Turn { a, .. } = &turn();
    let pairs = [Pair(1, [2.5f64, -3.0], None), Pair(4, [5.0, 6.0], NonZeroU32::new(7))];
    assert_eq!(DeviceBuffer::from_host(a, &pairs).unwrap().to_host_vec(a).unwrap(), pairs);
    let zeros = DeviceBuffer::<Pair<i16>>::zeroed(a, 2).unwrap();
    assert_eq!(zeros.to_host_vec(a).unwrap(), [Pair(0, [0, 0], None); 2]);
}

#[test]
fn buffers_without_bytes_need_no_special_care() {
    let Turn { a, context, .. } = &turn();
    let mut empty = DeviceBuffer::<u32>::from_host(a, &[]).unwrap();
    let pinned = PinnedHostBuffer::<u32>::zeroed(context, 0).unwrap();
    add(&mut empty, &DeviceBuffer::from_pinned_host(a, &pinned).unwrap(), 1).sync_on(a).unwrap();
    assert_eq!(empty.to_host_vec(a).unwrap(), []);
    assert_eq!(DeviceBuffer::<()>::zeroed(a, 3).unwrap().to_host_vec(a).unwrap().len(), 3);
}

#[test]
fn casts_keep_the_bytes() {
    let Turn { a, .. } = &turn();
    let bits = DeviceBuffer::from_host(a, &[1f32.to_bits(), 2f32.to_bits(), 0, 0]).unwrap();
    let floats = bits.cast_elem::<f32>().cast_chunks::<[f32; 3]>().unwrap_err();
    let pairs = floats.cast_chunks::<[f32; 2]>().unwrap();
    assert_eq!(pairs.to_host_vec(a).unwrap(), [[1.0, 2.0], [0.0, 0.0]]);
}

#[test]
fn raw_parts_are_given_up_after_their_work() {
    let Turn { a, b, .. } = &turn();
    let mut buffer = DeviceBuffer::from_host(a, &[5u32; 8]).unwrap();
    delay(a);
    buffer.zero_async(a).unwrap();
    let (address, len, context) = buffer.into_raw_parts();
    // SAFETY: these are the parts of a buffer.
    let buffer = unsafe { DeviceBuffer::<u32>::from_raw_parts(address, len, context) };
    assert_eq!(buffer.to_host_vec(b).unwrap(), [0; 8]);
}

#[test]
fn a_launch_gets_more_shared_memory_than_the_default() {
    let Turn { a, .. } = &turn();
    let mut result = DeviceBuffer::<u32>::zeroed(a, 1).unwrap();
    let mut launch = |bytes: u32| {
        let mut launch = AsyncKernelLaunchBuilder::new(kernel("through_shared"));
        launch.push_slice_mut(&mut result).push_scalar_arg(bytes - 4);
        let config =
            LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: bytes };
        // SAFETY: these are the kernel's parameters, and the offset is within the shared memory.
        unsafe { launch.finalize_unchecked(config) }.sync_on(a)
    };
    launch(60_000).unwrap();
    assert_refused(launch(1 << 20), &["through_shared", "1048576 bytes of shared memory"]);
    assert_eq!(result.to_host_vec(a).unwrap(), [59_996]);
}

#[test]
fn a_launch_survives_other_code_changing_the_current_context() {
    let Turn { context, .. } = &turn();
    let stream = context.default_stream();
    let [mut x, y] = [1u32, 2].map(|n| DeviceBuffer::from_host(&stream, &[n]).unwrap());
    let launch = add(&mut x, &y, 4);
    // SAFETY: no context is a valid choice.
    assert_eq!(unsafe { sys::cuCtxSetCurrent(std::ptr::null_mut()) }, 0);
    launch.sync_on(&stream).unwrap();
    assert_eq!(x.to_host_vec(&stream).unwrap(), [7]);
}

#[test]
fn borrowed_handles_keep_their_owner_and_leave_the_handle_alone() {
    let Turn { a, context, .. } = &turn();
    let owner = Arc::new(());
    // SAFETY: the turn outlives both.
    let stream = unsafe {
        let device = Device::borrow_raw(context.cu_ctx().cast(), context.cu_device(), 0);
        Stream::borrow_with_owner(a.cu_stream().cast(), &device, owner.clone())
    };
    delay(&stream);
    let buffer = DeviceBuffer::<u32>::zeroed(&stream, 4).unwrap();
    assert_eq!(Arc::strong_count(&owner), 2);
    drop(stream);
    assert_eq!(Arc::strong_count(&owner), 1);
    assert_eq!(buffer.to_host_vec(a).unwrap(), [0; 4]);
}

#[test]
fn events_time_the_work_between_them() {
    let Turn { a, .. } = &turn();
    let timed = Some(sys::CUevent_flags_enum_CU_EVENT_DEFAULT);
    let start = a.record_event(timed).unwrap();
    let gate = Gate::close(a);
    let end = a.record_event(timed).unwrap();
    assert!(!end.query().unwrap() && !a.query().unwrap());
    gate.open();
    assert!(start.elapsed_ms(&end).unwrap() >= 0.0);
    assert!(end.query().unwrap());
    assert_refused(start.elapsed_ms(&a.record_event(None).unwrap()), &["CU_EVENT_DEFAULT"]);
}

#[test]
fn a_kernel_reaches_another_device_only_with_peer_access() {
    isolated(&[("RUTILE_DEVICE", "sim:sm_80,devices=2")], || {
        let Turn { a, context, .. } = &turn();
        let far = CudaContext::new(1).unwrap().new_stream().unwrap();
        let mut here = DeviceBuffer::from_host(a, &[1u32]).unwrap();
        let mut there = DeviceBuffer::from_host(&far, &[0u32]).unwrap();
        delay(&far);
        there.copy_from_device_async(&here, &far).unwrap();
        assert_refused(add(&mut here, &there, 0).sync_on(a), &["device 1", "enable_peer_access"]);

        cuda_core::peer::enable_peer_access(context, far.context()).unwrap();
        add(&mut here, &there, 10).sync_on(a).unwrap();
        assert_eq!(here.to_host_vec(a).unwrap(), [12]);
        let other = DeviceBuffer::zeroed(&far, 1).unwrap();
        assert_refused(
            add(&mut there, &other, 0).sync_on(&far),
            &["`add`", "load the module there"],
        );
    });
}
