// Planted bugs, and their correct twins. A comment that names a kernel marks each line that its
// report must give. `data` is 128 zeros, and `fresh` has never been written.

#include <cuda/atomic>
#include <cuda_pipeline.h>

#define KERNEL(name) extern "C" __global__ void name(int *data, int *fresh)
#define T threadIdx.x

using DeviceFlag = cuda::atomic_ref<int, cuda::thread_scope_device>;
using BlockFlag = cuda::atomic_ref<int, cuda::thread_scope_block>;

KERNEL(global_overrun) {
  data[T + 65] = 1; // global_overrun
}

KERNEL(global_underrun) {
  fresh[T] = data[int(T) - 1]; // global_underrun
}

KERNEL(shared_overrun) {
  __shared__ volatile int first[64], second[64];
  second[T] = 0;
  first[T + 1] = 1; // shared_overrun
}

KERNEL(misaligned) {
  reinterpret_cast<long long *>(data + 1)[T] = 1; // misaligned
}

KERNEL(heap_use_after_free) {
  int *volatile block = static_cast<int *>(malloc(4));
  free(block);
  *block = 1; // heap_use_after_free
}

KERNEL(double_free) {
  void *volatile block = malloc(4);
  free(block);
  free(block); // double_free
}

__device__ __noinline__ int descend(int *data, int depth) {
  return data[0] == depth ? 0 : descend(data, depth + 1) % data[1]; // endless_recursion
}

KERNEL(endless_recursion) { fresh[T] = descend(data, 1); }

KERNEL(uninitialised_global) {
  data[blockIdx.x * 64 + T] = fresh[T]; // uninitialised_global
}

KERNEL(uninitialised_shared) {
  __shared__ int tile[64];
  if (T < 63)
    tile[T] = T;
  __syncthreads();
  data[blockIdx.x * 64 + T] = tile[63 - T]; // uninitialised_shared
}

KERNEL(missing_barrier) {
  __shared__ int tile[64];
  tile[T] = 0;
  __syncthreads();
  tile[T] = T + 1;                          // missing_barrier
  data[blockIdx.x * 64 + T] = tile[63 - T]; // missing_barrier
}

KERNEL(missing_second_barrier) {
  __shared__ int tile[64];
  tile[T] = T;
  __syncthreads();
  int first = tile[data[0]]; // missing_second_barrier
  if (T == 63)
    tile[0] = 9; // missing_second_barrier
  fresh[blockIdx.x * 64 + T] = first;
}

template <bool sync>
__device__ void exchange_in_warp(int *data) {
  __shared__ int tile[64];
  tile[T] = 0;
  __syncthreads();
  tile[T] = T + 1; // missing_syncwarp
  if (sync)
    __syncwarp(T % 32 < 16 ? 0xffff : 0xffff0000);
  data[blockIdx.x * 64 + T] = tile[T ^ 1]; // missing_syncwarp
}

KERNEL(missing_syncwarp) { exchange_in_warp<false>(data); }
KERNEL(ok_syncwarp) { exchange_in_warp<true>(data); }

KERNEL(blocks_collide) {
  data[T] = blockIdx.x + 1; // blocks_collide
}

KERNEL(lost_update) {
  data[0] += 1; // lost_update
}

KERNEL(volatile_counter) {
  volatile int *counter = data;
  *counter = *counter + 1 + T; // volatile_counter
}

KERNEL(volatile_tile) {
  __shared__ volatile int tile[64];
  tile[T] = 0;
  __syncthreads();
  tile[T] = T + 1;                          // volatile_tile
  data[blockIdx.x * 64 + T] = tile[63 - T]; // volatile_tile
}

KERNEL(bytes_overlap) {
  if (T == 0)
    reinterpret_cast<char *>(data + blockIdx.x)[2] = 1; // bytes_overlap
  if (T == 32)
    fresh[blockIdx.x] = data[blockIdx.x]; // bytes_overlap
}

KERNEL(ok_neighbouring_bytes) { reinterpret_cast<char *>(data)[blockIdx.x * 64 + T] += T; }
KERNEL(ok_same_value) { data[0] = 7; }
KERNEL(ok_atomics) { atomicAdd(data, 1); }

KERNEL(atomic_and_plain) {
  atomicAdd(data + blockIdx.x, 1); // atomic_and_plain
  if (T == 63)
    fresh[blockIdx.x] = data[blockIdx.x]; // atomic_and_plain
}

KERNEL(narrow_atomics) {
  atomicAdd_block(data, 1); // narrow_atomics
}

template <class Flag>
__device__ void pass(int *data, cuda::memory_order store, cuda::memory_order load) {
  if (blockIdx.x == 1) {
    data[T] = 42; // relaxed_flag narrow_flag release_alone
    __syncthreads();
    if (T == 0)
      Flag(data[127]).store(1, store);
  } else {
    while (T == 0 && !Flag(data[127]).load(load)) {
    }
    __syncthreads();
    data[T] += 1; // relaxed_flag narrow_flag release_alone
  }
}

KERNEL(relaxed_flag) {
  pass<DeviceFlag>(data, cuda::memory_order_relaxed, cuda::memory_order_relaxed);
}
KERNEL(release_alone) {
  pass<DeviceFlag>(data, cuda::memory_order_release, cuda::memory_order_relaxed);
}
KERNEL(narrow_flag) {
  pass<BlockFlag>(data, cuda::memory_order_release, cuda::memory_order_acquire);
}
KERNEL(ok_flag) { pass<DeviceFlag>(data, cuda::memory_order_release, cuda::memory_order_acquire); }

template <bool wait>
__device__ void copy_async(int *data, int *fresh) {
  __shared__ int tile[64];
  tile[T] = 0;
  __pipeline_memcpy_async(&tile[T], &data[T], 4); // copy_not_awaited
  __pipeline_commit();
  if (wait)
    __pipeline_wait_prior(0);
  __syncthreads();
  fresh[blockIdx.x * 64 + T] = tile[63 - T]; // copy_not_awaited
}

KERNEL(copy_not_awaited) { copy_async<false>(data, fresh); }
KERNEL(ok_copy) { copy_async<true>(data, fresh); }

KERNEL(skipped_barrier) {
  if (T < 16)
    __syncthreads(); // skipped_barrier
  data[blockIdx.x * 64 + T] = 1;
}

KERNEL(two_barriers) {
  if (T < 32) {
    data[blockIdx.x] = 1;
    asm volatile("bar.sync 0; // first"); // two_barriers
  } else {
    asm volatile("bar.sync 0; // second"); // two_barriers
  }
}

KERNEL(lane_outside_mask) {
  data[T] = __shfl_sync(0xffff, T, 0); // lane_outside_mask
}

KERNEL(crossed_barriers) {
  if (T < 32)
    asm volatile("bar.sync 1, 64;"); // crossed_barriers
  else
    asm volatile("bar.sync 2, 64;"); // crossed_barriers
}

KERNEL(shuffle_against_barrier) {
  if (T % 32 < 16)
    data[T] = __shfl_sync(0xffffffff, T, 0); // shuffle_against_barrier
  __syncthreads();                           // shuffle_against_barrier
}

KERNEL(flag_never_set) {
  while (atomicAdd(data, 0) == 0) { // flag_never_set
  }
}

KERNEL(lock_never_released) {
  while (atomicExch(data, 1) != 0) { // lock_never_released
  }
  __syncthreads();
}

KERNEL(counting_spin) {
  for (long long tries = 0; !*static_cast<volatile int *>(data); ++tries) // counting_spin
    if (tries == 1LL << 60)                                               // counting_spin
      fresh[0] = 1;
}

KERNEL(grid_barrier) {
  if (T == 0) {
    atomicAdd(data, 1);
    while (atomicAdd(data, 0) < gridDim.x) {
    }
  }
  __syncthreads();
}
