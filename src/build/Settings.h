// How kernels are built. `cargo rutile` puts its flags in the environment, where the wrapper and
// the compiler find them, and where plain `cargo` can be given them too.
#pragma once

#include "target/Arch.h"

#include <array>
#include <vector>

namespace rutile::build {

struct Settings {
  /// Empty for portable PTX, for the oldest GPU that has all that the kernels use.
  std::vector<target::Arch> archs;
  bool lineInfo = false;
  bool contract = true;

  /// A change in any of these makes cargo build the kernels again.
  static constexpr std::array variables{"RUTILE_ARCH", "RUTILE_LINEINFO", "RUTILE_NO_FMAD"};

  /// Throws an `Error` for a value that is not valid.
  static Settings fromEnvironment();

  /// The `NAME=value` strings that `fromEnvironment` reads back.
  std::vector<std::string> toEnvironment() const;

  /// Adds the architectures of a list such as "sm_80,sm_90a".
  void addArchs(std::string_view list);
};

} // namespace rutile::build
