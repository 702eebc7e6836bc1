//! Uses of one buffer from several streams and from the host.

use crate::*;
use cuda_core::{DeviceBuffer, PinnedHostBuffer};

fn filled(stream: &CudaStream, value: u32) -> DeviceBuffer<u32> {
    DeviceBuffer::from_host(stream, &[value; 64]).unwrap()
}

#[test]
fn a_read_follows_a_write_on_another_stream() {
    let Turn { a, b, .. } = &turn();
    let (mut x, y) = (filled(a, 1), filled(a, 2));
    delay(a);
    enqueue(a, add(&mut x, &y, 0));
    assert_eq!(x.to_host_vec(b).unwrap(), [3; 64]);
}

#[test]
fn a_write_follows_the_reads_on_all_other_streams() {
    let Turn { a, b, context, .. } = &turn();
    let c = context.new_stream().unwrap();
    let (mut shared, mut x, mut y) = (filled(a, 5), filled(a, 0), filled(a, 0));
    delay(a);
    enqueue(a, add(&mut x, &shared, 0));
    enqueue(b, add(&mut y, &shared, 0));
    shared.zero_async(&c).unwrap();
    assert_eq!(shared.to_host_vec(&c).unwrap(), [0; 64]);
    assert_eq!([x, y].map(|sum| sum.to_host_vec(&c).unwrap()), [[5; 64]; 2]);
}

#[test]
fn reads_on_two_streams_do_not_wait_for_each_other() {
    let Turn { a, b, .. } = &turn();
    let (shared, mut x, mut y) = (filled(a, 5), filled(a, 0), filled(a, 1));
    let gate = Gate::close(a);
    enqueue(a, add(&mut x, &shared, 0));
    enqueue(b, add(&mut y, &shared, 0));
    b.synchronize().unwrap();
    gate.open();
    assert_eq!(y.to_host_vec(b).unwrap(), [6; 64]);
}

#[test]
fn an_explicit_event_is_not_widened_to_later_work() {
    let Turn { a, b, .. } = &turn();
    let (mut x, mut y, one) = (filled(a, 1), filled(a, 0), filled(a, 1));
    enqueue(a, add(&mut x, &one, 0));
    let written = a.record_event(None).unwrap();
    let gate = Gate::close(a);
    b.wait(&written).unwrap();
    enqueue(b, add(&mut y, &x, 0));
    b.synchronize().unwrap();
    gate.open();
    assert_eq!(y.to_host_vec(b).unwrap(), [2; 64]);
}

#[test]
fn work_is_followed_after_its_stream_is_dropped() {
    let Turn { b, context, .. } = &turn();
    let (mut x, y) = (filled(b, 1), filled(b, 2));
    let brief = context.new_stream().unwrap();
    delay(&brief);
    enqueue(&brief, add(&mut x, &y, 0));
    drop(brief);
    assert_eq!(x.to_host_vec(b).unwrap(), [3; 64]);
}

#[test]
fn changing_a_pinned_buffer_waits_for_its_upload() {
    let Turn { a, context, .. } = &turn();
    let mut pinned = PinnedHostBuffer::from_slice(context, &vec![7u32; 1 << 18]).unwrap();
    let mut buffer = DeviceBuffer::zeroed(a, pinned.len()).unwrap();
    delay(a);
    buffer.copy_from_pinned_host_async(a, &pinned).unwrap();
    *pinned.last_mut().unwrap() = 8;
    assert_eq!(buffer.to_host_vec(a).unwrap().last(), Some(&7));
}

#[test]
fn a_pinned_buffer_can_be_read_during_its_upload_but_not_during_its_download() {
    let Turn { a, context, .. } = &turn();
    let mut pinned = PinnedHostBuffer::from_slice(context, &[7u32; 64]).unwrap();
    let (mut buffer, one) = (filled(a, 0), filled(a, 1));
    let gate = Gate::close(a);
    buffer.copy_from_pinned_host_async(a, &pinned).unwrap();
    assert_eq!(pinned[0], 7);
    gate.open();

    delay(a);
    enqueue(a, add(&mut buffer, &one, 0));
    buffer.copy_to_pinned_host_async(a, &mut pinned).unwrap();
    assert_eq!(*pinned, [8; 64]);
}

#[test]
fn a_free_on_one_stream_follows_a_download_on_another() {
    let Turn { a, b, context, .. } = &turn();
    let mut pinned = PinnedHostBuffer::zeroed(context, 64).unwrap();
    // SAFETY: each is written before it is read.
    let pooled = || unsafe { DeviceBuffer::<u32>::uninitialized_async(b, 64) }.unwrap();
    let mut buffer = pooled();
    buffer.copy_from_host(b, &[9; 64]).unwrap();
    let gate = Gate::close(a);
    buffer.copy_to_pinned_host_async(a, &mut pinned).unwrap();
    drop(buffer);
    let mut next = pooled();
    next.zero_async(b).unwrap();
    gate.open();
    assert_eq!(*pinned, [9; 64]);
}

#[test]
fn a_host_function_may_drop_buffers_and_may_panic() {
    let Turn { a, .. } = &turn();
    let (mut x, y) = (filled(a, 1), filled(a, 2));
    enqueue(a, add(&mut x, &y, 0));
    a.launch_host_function(move || drop(y)).unwrap();
    a.launch_host_function(|| std::panic::resume_unwind(Box::new(()))).unwrap();
    assert_eq!(x.to_host_vec(a).unwrap(), [3; 64]);
}

#[test]
fn dropping_in_order_does_not_wait() {
    let Turn { a, .. } = &turn();
    let (mut x, y) = (filled(a, 1), filled(a, 2));
    let gate = Gate::close(a);
    enqueue(a, add(&mut x, &y, 0));
    // SAFETY: there is no raw work.
    unsafe { y.drop_async(a) }.unwrap();
    gate.open();
    assert_eq!(x.to_host_vec(a).unwrap(), [3; 64]);
}

#[test]
fn a_drop_waits_for_work_through_the_raw_address() {
    let Turn { a, b, .. } = &turn();
    // SAFETY: it is never read.
    let pooled = unsafe { DeviceBuffer::<u8>::uninitialized_async(a, 64) }.unwrap();
    for buffer in [pooled, DeviceBuffer::zeroed(a, 64).unwrap()] {
        b.join(a).unwrap();
        delay(b);
        // SAFETY: the range is the buffer, whose drop waits.
        unsafe { cuda_core::memset_d8_async(buffer.cu_deviceptr(), 1, 64, b) }.unwrap();
        drop(buffer);
        assert!(b.query().unwrap());
    }
}
