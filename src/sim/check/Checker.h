// Watches one launch for races, reads of uninitialised memory and divergent barriers.
//
// The executor tells it of each access and each synchronisation. Unlike a fault, what it finds is
// reported and the kernel goes on. It runs on one thread.
#pragma once

#include "sim/exec/Access.h"

namespace rutile::sim {

class Cluster;
struct Launch;
struct Machine;

class Checker {
public:
  /// Null if no checker is on.
  static std::unique_ptr<Checker> make(const Launch &launch, Machine &machine);
  virtual ~Checker() = default;

  virtual void blockStarts(Block &block) = 0;
  /// An access that `locate` allowed. It is atomic if the instruction has a scope.
  virtual void access(Warp &warp, const Instr &instr, unsigned lane, const Place &place, u64 size,
                      Access access) = 0;
  /// The same for plain accesses by `lanes` to `origin` plus each lane's offset.
  virtual void accessAll(Warp &warp, const Instr &instr, Mask lanes, const Place &origin,
                         const u32 *offsets, Access access) = 0;
  virtual void fence(Warp &warp, Mask lanes, Ordering ordering) = 0;
  /// A `bar.warp.sync` of `members`, some of which may have ended.
  virtual void warpSyncs(Warp &warp, Mask members) = 0;
  virtual void arrivesAtBarrier(Warp &warp, const Instr &instr, Mask lanes, unsigned barrier,
                                unsigned threads) = 0;
  virtual void barrierOpens(Block &block, unsigned barrier, unsigned threads, u32 warps) = 0;
  virtual void threadsExit(Warp &warp, const Instr &instr, Mask lanes) = 0;
  virtual void arrivesAtCluster(Warp &warp, const Instr &instr, Mask lanes) = 0;
  virtual void clusterOpens(Cluster &cluster) = 0;
  virtual void leavesCluster(Warp &warp, Mask lanes) = 0;
  virtual void arrivesAtMbarrier(Warp &warp, Mask lanes, const Place &barrier) = 0;
  virtual void mbarrierOpens(const Place &barrier) = 0;
  virtual void leavesMbarrier(Warp &warp, Mask lanes, const Place &barrier) = 0;
};

} // namespace rutile::sim
