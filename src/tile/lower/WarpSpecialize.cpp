// The producer warp and the consumer warpgroups, and the mbarriers between them.
//
// The consumers are the block's first threads, so layouts count them as in any other kernel.

#include "tile/analysis/Tma.h"
#include "tile/dialect/SharedMemory.h"
#include "tile/lower/Lowering.h"

using namespace mlir;

namespace rutile::tile {
namespace {

constexpr unsigned groupThreads = warpgroupWarps * warpThreads;
/// The registers of a multiprocessor, which a thread is given eight at a time.
constexpr unsigned allRegisters = 65536, registerStep = 8;
/// Barrier 0 is the whole block's, and 1 the consumers'.
constexpr unsigned firstPingPongBarrier = 2;

bool isMulticast(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [](Operation *user) {
    return isa<TmaLoadOp>(user) && cast<TmaLoadOp>(user).getMulticast();
  });
}

Reg emptyBarrier(Lowering &l, Value buffer, Reg stage) {
  return l.b.plus(fullBarrier(l, buffer, stage), mbarrierBytes / 2);
}

void waitFor(Builder &b, Reg barrier, Reg phase) {
  b.perform("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; "
            "@!done bra again; }",
            {barrier, phase});
}

/// Waits for all threads of the cluster, if there is one.
void meetCluster(Builder &b) {
  b.when(b.inCluster(), [&] {
    b.perform("barrier.cluster.arrive.relaxed", {});
    b.perform("barrier.cluster.wait", {});
  });
}

void initialise(Lowering &l, ArrayRef<BufferOp> buffers, unsigned warps) {
  Builder &b = l.b;
  for (Reg map : l.tensorMaps)
    b.perform("prefetch.tensormap [$0]", {map});
  for (BufferOp buffer : buffers) {
    // Each consumer warp releases a stage, in every block whose producer writes to it.
    Reg readers = isMulticast(buffer)
                      ? b.choose(b.inCluster(), b.getInt32(2 * warps), b.getInt32(warps))
                      : b.getInt32(warps);
    for (unsigned stage = 0; stage < buffer.getType().getStages(); ++stage) {
      const StringRef init = "mbarrier.init.shared::cta.b64 [$0], $1";
      b.perform(init, {fullBarrier(l, buffer, b.getInt32(stage)), b.getInt32(1)});
      b.perform(init, {emptyBarrier(l, buffer, b.getInt32(stage)), readers});
    }
  }
  b.perform("fence.mbarrier_init.release.cluster", {});
}

/// `phase` is the parity for which the region first waits. A new mbarrier counts as past parity 1,
/// so the producer finds all stages empty.
void runRegion(Lowering &l, Region &region, ArrayRef<BufferOp> buffers, unsigned phase) {
  for (BufferOp buffer : buffers) {
    const Cursor cursor{l.b.stack(4, 4), l.b.stack(4, 4)};
    l.b.CreateStore(l.b.getInt32(0), cursor.stage);
    l.b.CreateStore(l.b.getInt32(phase), cursor.phase);
    l.cursors[buffer] = cursor;
  }
  l.lowerBlock(region.front());
}

Reg warpgroup(Builder &b) { return b.CreateLShr(b.warp(), llvm::Log2_32(warpgroupWarps)); }

/// Each warpgroup has a named barrier, at which it meets the warpgroup before it.
void pingPong(Builder &b, unsigned groups, PingPong side, bool pinned = false) {
  Reg group = warpgroup(b);
  if (side == PingPong::Signal)
    group = b.CreateAnd(b.plus(group, 1), groups - 1);
  std::string text = (side == PingPong::Signal ? "bar.arrive $0, " : "bar.sync $0, ") +
                     std::to_string(2 * groupThreads);
  b.perform(pinned ? pinnedInPlace(text) : text, {b.plus(group, firstPingPongBarrier)});
}

} // namespace

// ptxas moves nothing across a loop. This one runs once, and each has a test of its own so that
// ptxas cannot learn that from another.
std::string pinnedInPlace(const std::string &instruction) {
  return "{ .reg .pred never; .reg .b32 bytes; mov.u32 bytes, %dynamic_smem_size; "
         "setp.eq.s32 never, bytes, -${:uid}; again: " +
         instruction + "; @never bra.uni again; }";
}

unsigned blockThreads(Operation *kernel) {
  const unsigned consumers = warpThreads * warpsOf(kernel);
  if (!isWarpSpecialized(kernel))
    return consumers;
  // Only a whole warpgroup can give up its registers, and a single consumer has no need of them.
  return consumers + (consumers > groupThreads ? groupThreads : warpThreads);
}

Reg fullBarrier(Lowering &l, Value buffer, Reg stage) {
  Builder &b = l.b;
  const SharedAttr mbarriers = *buffer.getDefiningOp<BufferOp>().getMbarriers();
  return b.CreateAdd(b.addressOf(b.shared(mbarriers.getOffset())),
                     b.CreateMul(stage, b.getInt32(mbarrierBytes)));
}

void WarpSpecializeOp::lower(Lowering &l) {
  Builder &b = l.b;
  const unsigned consumers = warpThreads * warpsOf(*this);
  const unsigned groups = consumers / groupThreads;
  const auto buffers =
      llvm::filter_to_vector((*this)->getBlock()->getOps<BufferOp>(),
                             [](BufferOp buffer) { return buffer.getMbarriers().has_value(); });
  const bool clusters = llvm::any_of(buffers, [](BufferOp buffer) { return isMulticast(buffer); });
  const auto inProducer = [&](function_ref<void()> then) {
    b.when(b.CreateICmpEQ(b.warp(), b.getInt32(warpsOf(*this))), [&] { b.when(b.elect(), then); });
  };

  inProducer([&] { initialise(l, buffers, warpsOf(*this)); });
  b.barrier();
  if (clusters)
    meetCluster(b);
  // So far nothing has touched global memory, so this much may overlap the kernel before.
  b.perform("griddepcontrol.wait", {});
  b.perform("griddepcontrol.launch_dependents", {});

  // All threads start with equal registers. The producer's warpgroup keeps few, so that what it
  // gives up is a whole number of steps for each consumer.
  const unsigned registers =
      llvm::alignDown(allRegisters / (consumers + groupThreads), registerStep);
  const unsigned few = groups == 2 ? 40 : 32;
  const auto produce = [&] {
    if (groups > 1)
      b.perform("setmaxnreg.dec.sync.aligned.u32 " + Twine(few), {});
    inProducer([&] { runRegion(l, getProducer(), buffers, /*phase=*/1); });
    return Regs();
  };
  const auto consume = [&] {
    if (groups > 1)
      b.perform("setmaxnreg.inc.sync.aligned.u32 " + Twine(registers + (registers - few) / groups),
                {});
    const bool alternates = anyWithin(*this, llvm::IsaPred<PingPongOp>);
    const auto inGroup = [&](unsigned group) {
      return b.CreateICmpEQ(warpgroup(b), b.getInt32(group));
    };
    // The last warpgroup lets the first one start, and the first takes the last signal.
    if (alternates)
      b.when(inGroup(groups - 1), [&] { pingPong(b, groups, PingPong::Signal); });
    b.barrierThreads = consumers;
    runRegion(l, getConsumers(), buffers, /*phase=*/0);
    if (alternates)
      b.when(inGroup(0), [&] { pingPong(b, groups, PingPong::Wait); });
    // Shared memory ends with the block.
    if (anyWithin(*this, llvm::IsaPred<TmaStoreOp>))
      b.perform("cp.async.bulk.wait_group.read 0", {});
    return Regs();
  };
  b.branch(b.CreateICmpUGE(b.warp(), b.getInt32(warpsOf(*this))), produce, consume);
  // The other block may still release stages here.
  if (clusters)
    meetCluster(b);
}

Regs AcquireOp::lower(Lowering &l) {
  Builder &b = l.b;
  const Value buffer = getBuffer();
  const Cursor cursor = l.cursors.at(buffer);
  Reg stage = b.CreateLoad(b.getInt32Ty(), cursor.stage);
  Reg phase = b.CreateLoad(b.getInt32Ty(), cursor.phase);
  unsigned bytes = 0;
  for (Operation *user : (*this)->getUsers())
    if (auto load = dyn_cast<TmaLoadOp>(user))
      bytes += load.getSwizzle().getBytes();
  // Only the producer has loads. It tells the mbarrier how many bytes will make the stage full.
  if (bytes == 0) {
    waitFor(b, fullBarrier(l, buffer, stage), phase);
  } else {
    waitFor(b, emptyBarrier(l, buffer, stage), phase);
    b.perform("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], " + Twine(bytes),
              {fullBarrier(l, buffer, stage)});
  }
  Reg wraps = b.CreateICmpEQ(stage, b.getInt32(getBuffer().getType().getStages() - 1));
  b.CreateStore(b.choose(wraps, b.getInt32(0), b.plus(stage, 1)), cursor.stage);
  b.CreateStore(b.CreateXor(phase, b.CreateZExt(wraps, b.getInt32Ty())), cursor.phase);
  return {stage};
}

void ReleaseOp::lower(Lowering &l) {
  Builder &b = l.b;
  const Value buffer = getBuffer();
  // TMA can overtake loads that are still waiting behind the tensor cores'.
  if (llvm::any_of(buffer.getUsers(), llvm::IsaPred<ReadBufferOp>)) {
    b.perform("fence.proxy.async.shared::cta", {});
    b.perform("bar.warp.sync -1", {});
  }
  Reg stage = l.scalar(getStage());
  Reg valid = getStage().getDefiningOp<AcquireOp>() ? b.getTrue() : b.CreateIsNotNeg(stage);
  Reg barrier = emptyBarrier(l, buffer, stage);
  if (!isMulticast(buffer))
    return b.perform("mbarrier.arrive.shared::cta.b64 _, [$0]", {barrier},
                     b.both(valid, b.isFirst(lowMask(laneBits))));
  // Lane i tells block i.
  Reg lane = b.ofThread(LinearMap::identity(laneBits));
  Reg blocks = b.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_cluster_nctarank, {});
  b.perform("{ .reg .b32 there; @$2 mapa.shared::cluster.u32 there, $0, $1; "
            "@$2 mbarrier.arrive.shared::cluster.b64 _, [there]; }",
            {barrier, lane, b.both(valid, b.CreateICmpULT(lane, blocks))});
}

void PingPongOp::lower(Lowering &l) {
  pingPong(l.b, warpsOf(*this) / warpgroupWarps, getSide(), getPinned());
}

} // namespace rutile::tile
