// GPU architectures, and which code runs on which.
//
// `sm_80` code runs on an 8.6 GPU as a cubin, and on a 9.0 GPU only as PTX that the driver
// compiles. A suffix narrows that: `sm_90a` is for 9.0 alone, `sm_100f` for 10.0 and later 10.x.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rutile::target {

/// A version of the PTX instruction set, such as 7.8.
struct PtxVersion {
  int major = 0;
  int minor = 0;

  auto operator<=>(const PtxVersion &) const = default;
  std::string str() const;
};

/// The suffix of an architecture's name.
enum class Variant : char { Plain = 0, Family = 'f', Exact = 'a' };

/// What code is compiled for.
struct Arch {
  int sm = 0; ///< The compute capability times ten: 86 for 8.6.
  Variant variant = Variant::Plain;

  auto operator<=>(const Arch &) const = default;
  /// The name that ptxas and LLVM use, such as `sm_90a`.
  std::string str() const;
};

/// Every architecture that Rutile compiles for, oldest first.
std::span<const Arch> knownArchs();

/// Reads `sm_90a`, `compute_90a`, `90a` or `9.0a`; empty unless that is a known architecture.
std::optional<Arch> findArch(std::string_view name);

/// Like `findArch`, but throws an `Error` that says why the name is refused.
Arch parseArch(std::string_view name);

/// The lowest PTX version that Rutile writes for `arch`.
PtxVersion lowestPtx(Arch arch);

/// Whether a cubin for `image` runs on a GPU of compute capability `deviceSm`.
bool cubinRunsOn(Arch image, int deviceSm);

/// Whether a driver can compile PTX for `image` for a GPU of compute capability `deviceSm`.
bool ptxCompilesFor(Arch image, int deviceSm);

} // namespace rutile::target
