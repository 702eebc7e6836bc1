// From PTX to a cubin, with NVIDIA's ptxas.
#pragma once

#include "support/Files.h"
#include "target/Arch.h"

namespace rutile::compile {

/// Whether the toolkit that Rutile uses still makes cubins for `arch`; for Volta, the driver
/// compiles the PTX.
inline bool hasCubins(target::Arch arch) { return arch.sm >= 75; }

/// Assembles `ptx`. Throws an `Error` if ptxas is missing or refuses it.
std::string assemble(std::string_view ptx, target::Arch arch, bool lineInfo);

} // namespace rutile::compile
