// A matrix product as Hopper wants it: a producer warp feeds a ring of buffers by TMA, with B
// multicast to a cluster of two blocks, and a warpgroup consumes them by wgmma.
//
// The tensor has 136 rows of 128 halves. Block i multiplies rows 64 i to 64 i + 63 by the
// transpose of the last 8. All kernels but the first have a bug.

using u32 = unsigned;
using u64 = unsigned long long;

struct alignas(64) TensorMap {
  char opaque[128];
};

enum Bug { None, NoWaitForData, NoWaitForRoom, EarlyRelease };

constexpr u32 stages = 2, steps = 4, boxBytes = 8 * 64;

struct alignas(1024) Stage {
  char a[8 * boxBytes], b[boxBytes];
};

__device__ u32 shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void wait(u64 &barrier, u32 parity) {
  asm volatile("{ .reg .pred p; L: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1;"
               "@!p bra L; }" ::"r"(shared(&barrier)),
               "r"(parity)
               : "memory");
}

__device__ void arriveInBothBlocks(u64 &barrier) {
  for (u32 rank = 0; rank < 2; ++rank)
    asm volatile(
        "{ .reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
        "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [far]; }" ::"r"(shared(&barrier)),
        "r"(rank)
        : "memory");
}

__device__ void load(void *to, const TensorMap &map, u32 column, u32 row, u64 &barrier,
                     short blocks) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
               ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared(to)),
               "l"(&map), "r"(column), "r"(row), "r"(shared(&barrier)), "h"(blocks)
               : "memory");
}

/// Eight rows of 64 swizzled bytes after each other.
__device__ u64 describe(const char *tile) {
  return shared(tile) >> 4 | u64{boxBytes >> 4} << 32 | 2ULL << 62;
}

__device__ void syncCluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

template <Bug bug>
__device__ void multiply(float *out, const TensorMap &map) {
  __shared__ Stage ring[stages];
  __shared__ u64 full[stages], empty[stages];
  u32 t = threadIdx.x, rank = blockIdx.x;
  if (t < stages) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared(&full[t])));
    asm volatile("mbarrier.init.shared.b64 [%0], 8;" ::"r"(shared(&empty[t])));
    asm volatile("fence.mbarrier_init.release.cluster;");
  }
  syncCluster();

  if (t == 128) {
    for (u32 step = 0; step < steps; ++step) {
      u32 s = step % stages;
      if (step >= stages)
        wait(bug == NoWaitForRoom ? full[s] : empty[s], (step / stages - 1) % 2);
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared(&full[s])),
                   "r"(9 * boxBytes)
                   : "memory");
      for (u32 box = 0; box < 8; ++box)
        load(ring[s].a + box * boxBytes, map, 32 * step, 64 * rank + 8 * box, full[s], 1 << rank);
      if (rank == 0)
        load(ring[s].b, map, 32 * step, 128, full[s], 3);
    }
  } else if (t < 128) {
    float d[4] = {};
    for (u32 step = 0; step < steps; ++step) {
      u32 s = step % stages;
      if (bug != NoWaitForData)
        wait(full[s], step / stages % 2);
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
      for (u32 half = 0; half < 2; ++half)
        asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, "
                     "1, 1, 1, 0, 0;"
                     : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                     : "l"(describe(ring[s].a + 32 * half)), "l"(describe(ring[s].b + 32 * half)));
      asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
      if (bug == EarlyRelease && t % 32 == 0)
        arriveInBothBlocks(empty[s]);
      asm volatile("wgmma.wait_group.sync.aligned 0;"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
      if (bug != EarlyRelease && t % 32 == 5)
        arriveInBothBlocks(empty[s]);
    }
    for (u32 i = 0; i < 4; ++i)
      out[(64 * rank + t / 32 * 16 + t % 32 / 4 + i / 2 * 8) * 8 + t % 4 * 2 + i % 2] = d[i];
  }
  syncCluster();
}

#define KERNEL(name, bug)                                                                          \
  extern "C" __global__ void __cluster_dims__(2, 1, 1)                                             \
      name(const void *, float *out, const __grid_constant__ TensorMap map) {                      \
    multiply<bug>(out, map);                                                                       \
  }

KERNEL(correct, None)
KERNEL(no_wait_for_data, NoWaitForData)
KERNEL(no_wait_for_room, NoWaitForRoom)
KERNEL(early_release, EarlyRelease)
