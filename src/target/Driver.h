// NVIDIA driver branches, and the CUDA release and PTX version that came with each.
#pragma once

#include "target/Arch.h"

namespace rutile::target {

/// One CUDA release.
struct Release {
  int driver;     ///< The Linux driver branch, such as 580.
  int cuda;       ///< As `cuDriverGetVersion` gives it: 13000 for 13.0.
  PtxVersion ptx; ///< The newest PTX that this driver compiles.
};

/// The newest release that driver branch `driver` supports; empty before 450.
std::optional<Release> releaseOfDriver(int driver);

/// The newest known release that is not after `cuda`; empty before 11.0.
std::optional<Release> releaseOfCuda(int cuda);

} // namespace rutile::target
