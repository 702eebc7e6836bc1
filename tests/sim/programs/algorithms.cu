// Kernels for nvcc to compile. Each takes an input of random words, and an output of zeros.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;
using u32 = unsigned;
using u64 = unsigned long long;

#define KERNEL(name) extern "C" __global__ void name(const u32 *in, u32 *out)

__device__ u32 thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(bitonic_sort) {
  __shared__ u32 keys[128];
  u32 t = threadIdx.x;
  keys[t] = in[thread()];
  for (u32 size = 2; size <= 128; size *= 2) {
    for (u32 step = size / 2; step > 0; step /= 2) {
      __syncthreads();
      u32 a = keys[t], b = keys[t ^ step];
      __syncthreads();
      keys[t] = ((t & size) == 0) == ((t & step) == 0) ? min(a, b) : max(a, b);
    }
  }
  out[thread()] = keys[t];
}

KERNEL(histogram) {
  __shared__ u32 bins[128];
  bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[in[thread()] % 128], 1);
  __syncthreads();
  atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

__device__ u32 ticket, partials[8];

// The block that ends last adds up what all have found.
KERNEL(last_block_sum) {
  __shared__ u32 sums[4];
  u32 sum =
      cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), in[thread()], cg::plus<u32>());
  if (threadIdx.x % 32 == 0)
    sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0)
    return;
  partials[blockIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
  __threadfence();
  if (atomicInc(&ticket, gridDim.x) != gridDim.x - 1)
    return;
  __threadfence();
  for (u32 block = 0; block < gridDim.x; ++block)
    out[0] += partials[block];
}

// Threads of one warp contend for it too.
KERNEL(spin_lock) {
  while (atomicCAS(&out[1], 0, 1) != 0) {
  }
  __threadfence();
  out[0] += in[thread()];
  __threadfence();
  atomicExch(&out[1], 0);
}

// Each block waits for the one after it, so all must be resident.
KERNEL(backward_chain) {
  if (threadIdx.x != 0)
    return;
  volatile u32 *flags = out + 64;
  u32 block = blockIdx.x;
  while (block + 1 < gridDim.x && !flags[block + 1]) {
  }
  __threadfence();
  out[block] = out[block + 1] + in[block];
  __threadfence();
  flags[block] = 1;
}

__device__ u32 stage[1024];

KERNEL(grid_sync) {
  stage[thread()] = in[thread()];
  cg::this_grid().sync();
  out[thread()] = stage[1023 - thread()];
}

__device__ __noinline__ u32 fibonacci(u32 n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KERNEL(recursion) { out[thread()] = fibonacci(in[thread()] % 9); }

struct Shape {
  __device__ virtual u32 area(u32 size) const = 0;
};
struct Square : Shape {
  __device__ u32 area(u32 size) const override { return size * size; }
};
struct Strip : Shape {
  u32 width = 3;
  __device__ u32 area(u32 size) const override { return size * width; }
};

__device__ __noinline__ u32 measure(const Shape &shape, u32 size) { return shape.area(size); }

KERNEL(virtual_calls) {
  Square square;
  Strip strip;
  u32 x = in[thread()];
  out[thread()] = measure(x & 1 ? static_cast<const Shape &>(square) : strip, x);
}

struct Record {
  unsigned char bytes[11];
  u64 total;
};

__device__ __noinline__ Record rotate(Record record, u32 by) {
  Record result{{}, record.total + by};
  for (u32 i = 0; i < 11; ++i)
    result.bytes[(i + by) % 11] = record.bytes[i];
  return result;
}

__constant__ u32 primes[5] = {2, 3, 5, 7, 11};
__device__ const u32 *table[2] = {&primes[1], &primes[4]};

KERNEL(structs_and_tables) {
  u32 x = in[thread()];
  Record record{{}, primes[x % 5]};
  for (u32 i = 0; i < 11; ++i)
    record.bytes[i] = i * i;
  record = rotate(record, x % 7);
  out[thread()] = record.bytes[x % 11] + 1000 * record.total + 100000 * *table[x % 2];
}

KERNEL(heap) {
  u32 count = in[thread()] % 9 + 1;
  u32 *volatile items = static_cast<u32 *>(malloc(4 * count));
  for (u32 i = 0; i < count; ++i)
    items[i] = i + 1;
  for (u32 i = 0; i < count; ++i)
    out[thread()] += items[i];
  free(items);
}

KERNEL(wide_division) {
  unsigned __int128 big = (unsigned __int128)in[thread()] << 90 | in[thread() ^ 1];
  out[thread()] = big / (u64(in[thread() ^ 2]) << 20 | 1) % 1000003;
}

KERNEL(halves) {
  u32 x = in[thread()];
  __half2 a = __floats2half2_rn(x % 100, x % 7), b = __hfma2(a, a, a);
  __nv_bfloat16 c = __float2bfloat16(__low2float(b)) * __float2bfloat16(0.5f);
  out[thread()] = __half2uint_rz(__high2half(b)) << 16 | __bfloat16_as_ushort(c);
}
