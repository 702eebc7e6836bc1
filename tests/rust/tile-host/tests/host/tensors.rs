//! Shapes, sharing and ownership.

use crate::*;
use cutile::cuda_async::device_buffer::DeviceAllocation;
use cutile::cuda_core::DeviceBuffer;
use host_tests::{Turn, assert_refused, delay, enqueue, turn};

#[test]
fn reshapes_and_reinterpretations_share_the_bytes() {
    let bits = Arc::new(upload(&[1f32, 2.0, 3.0, 4.0].map(f32::to_bits)));
    let floats = bits.reinterpret::<f32>(&[2, 2]).unwrap();
    assert_eq!((floats.shape(), floats.strides()), (&[2, 2][..], &[2, 1][..]));
    assert_eq!(floats.device_pointer().cu_deviceptr(), bits.device_pointer().cu_deviceptr());
    assert_eq!(floats.to_host_vec().sync().unwrap(), [1.0, 2.0, 3.0, 4.0]);
    assert_refused(bits.reshape(&[3]), &["16 bytes", "12"]);
    assert_refused(bits.reinterpret::<bool>(&[16]), &["api::convert"]);
}

#[test]
fn shared_memory_cannot_be_written() {
    let first = Arc::new(upload(&[1u8, 2]));
    let twin = first.reshape(&[2, 1]).unwrap();
    assert_refused(first.clone().try_partition([1]), &["other owners"]);
    let mut first = Arc::into_inner(first).unwrap();
    assert_refused(api::memcpy(&mut first, &upload(&[3, 4])).sync(), &["shares its memory"]);
    let (error, first) = first.into_buffer().unwrap_err();
    assert_refused(Err::<(), _>(error), &["dup"]);
    assert_refused(value(first).partition([1]).sync(), &["shares its memory"]);
    assert_eq!(twin.try_partition([1, 1]).unwrap().grid().unwrap(), (2, 1, 1));
}

#[test]
#[allow(clippy::single_range_in_vec_init, clippy::reversed_empty_ranges)]
fn slices_stay_within_their_tensor() {
    let tensor = api::arange::<f32>(24).reshape(&[4, 6]).sync().unwrap();
    let inner = tensor.slice(&[1..3]).unwrap().slice(&[0..2, 1..4]).unwrap();
    assert_eq!((inner.shape(), inner.strides()), (&[2, 3][..], &[6, 1][..]));
    assert_eq!(inner.spec().base_ptr_div.divisor, 4);
    assert_refused(inner.view(&[6]), &["not contiguous"]);
    assert_refused(inner.slice(&[0..2, 0..4]), &["not within"]);
    assert_refused(tensor.slice(&[3..1]), &["not within"]);
    assert_refused(tensor.slice(&[0..1, 0..1, 0..1]), &["not within"]);
}

#[test]
fn buffers_and_tensors_convert_without_a_copy() {
    let Turn { a, b, .. } = &turn();
    let buffer = DeviceBuffer::from_host(a, &[1u32; 6]).unwrap();
    let address = buffer.cu_deviceptr();
    let (_, buffer) = Tensor::from_buffer(buffer, &[5]).unwrap_err();
    delay(a);
    let tensor = enqueue(a, api::fill(Tensor::from_buffer(buffer, &[2, 3]).unwrap(), 4));
    let buffer = tensor.into_buffer().unwrap();
    assert_eq!((buffer.cu_deviceptr(), buffer.to_host_vec(b).unwrap()), (address, vec![4; 6]));
}

struct Foreign(DeviceBuffer<u32>);

// SAFETY: it owns the buffer.
unsafe impl DeviceAllocation for Foreign {
    fn device_ptr(&self) -> u64 {
        self.0.cu_deviceptr()
    }

    fn len_bytes(&self) -> usize {
        self.0.num_bytes()
    }

    fn device_id(&self) -> usize {
        0
    }
}

#[test]
fn a_foreign_tensor_is_read_through_its_strides_and_keeps_its_owner() {
    let Turn { a, .. } = &turn();
    let owner = Arc::new(Foreign(DeviceBuffer::from_host(a, &[0, 1, 2, 3, 4, 5]).unwrap()));
    // SAFETY: nothing writes the elements.
    let over =
        |shape, strides| unsafe { Tensor::<u32>::from_foreign(owner.clone(), shape, strides) };
    let transposed = over(vec![3, 2], vec![1, 3]);
    assert_eq!(Arc::strong_count(&owner), 2);
    assert_eq!(transposed.to_host_vec().sync().unwrap(), [0, 3, 1, 4, 2, 5]);
    assert_eq!(Arc::strong_count(&owner), 1);

    let repeated = over(vec![2, 1, 2], vec![0, 9, 5]);
    assert_eq!(download(repeated.dup()), [0, 5, 0, 5]);
    assert_refused(value(repeated).partition([1, 1, 1]).sync(), &["overlap"]);
}

#[test]
fn a_copy_on_one_stream_ends_before_the_last_owner_frees_on_another() {
    let Turn { a, b, .. } = &turn();
    let tensor = api::full(7u32, &[256]).arc().sync_on(b).unwrap();
    delay(a);
    let copy = enqueue(a, tensor.dup());
    value(tensor).map(drop).then(|()| api::zeros::<u32>(&[256])).sync_on(b).unwrap();
    assert_eq!(copy.to_host_vec().sync_on(b).unwrap(), [7; 256]);
}

#[test]
fn a_graph_allocates_once_and_replays_its_copies() {
    let Turn { a, .. } = &turn();
    let mut input = upload(&[1u32, 2]);
    let mut graph = input.dup().arc().then(api::convert::<u32, f32>).graph_on(a.clone()).unwrap();
    let output = graph.take_output().unwrap();
    for values in [[3, 4], [5, 6]] {
        graph.update(api::memcpy(&mut input, &upload(&values))).unwrap();
        graph.launch().sync().unwrap();
        assert_eq!(download(output.dup()), values.map(|n| n as f32));
    }
}

#[test]
#[ignore = "takes 2 GiB of device memory; for a GPU"]
fn a_fill_reaches_past_two_gibibytes() {
    let shape = [(1 << 23) + 1, 256];
    let tensor = api::full(7u8, &shape).sync().unwrap();
    let last_row = tensor.device_pointer().cu_deviceptr() + (1 << 31);
    // SAFETY: the row is within the tensor, which outlives the copy.
    let last_row = unsafe { Tensor::<u8>::borrow_raw_parts(last_row, 0, vec![256], vec![1]) };
    assert_eq!(last_row.to_host_vec().sync().unwrap(), [7; 256]);
}
