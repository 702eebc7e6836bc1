// What every launch of a kernel promises, from `#[launch_bounds]` and `#[launch_contract]`.
#pragma once

#include <array>
#include <cstdint>

namespace llvm {
class Function;
} // namespace llvm

namespace rutile::backend {

/// The function attribute that holds a kernel's name as the user wrote it.
inline constexpr const char *kernelNameAttribute = "rutile.kernel";

/// The parameter attribute of a pointer to memory that Rust's rules let nobody write.
inline constexpr const char *frozenAttribute = "rutile.frozen";

/// Zero stands for "not promised".
struct KernelFacts {
  uint32_t maxThreads = 0;
  uint32_t minBlocks = 0;
  std::array<uint32_t, 3> block{};
  std::array<uint32_t, 3> cluster{};
  /// The number of axes in use; along the others, the grid and the block are 1 wide.
  uint32_t domain = 0;
  /// Along each axis, there are at most 2^32 threads.
  bool coordinatesFit32 = false;
  /// No index is out of bounds.
  bool uncheckedIndexing = false;

  /// Stores the facts as attributes; those that PTX has directives for reach the driver too.
  void writeTo(llvm::Function &kernel) const;
  static KernelFacts readFrom(const llvm::Function &kernel);
};

} // namespace rutile::backend
