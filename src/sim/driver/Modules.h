// A kernel as the driver knows it.
#pragma once

#include "sim/driver/Driver.h"

namespace rutile::sim {

struct KernelHandle : Object {
  std::shared_ptr<const Program> program;
  const Kernel *kernel = nullptr;
  u32 maxDynamicShared = 0;
  int carveout = -1, clusterPolicy = 0;
  bool nonPortableCluster = false;
  std::array<u32, 3> cluster{}; ///< That launches must have; zero for any.

  u32 maxThreads() const;
};

} // namespace rutile::sim
