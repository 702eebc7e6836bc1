// LLVM's NVPTX target, set up once.
#pragma once

#include "backend/Backend.h"

#include <memory>

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace rutile::backend {

/// The target machine for these options.
std::unique_ptr<llvm::TargetMachine> createMachine(const Options &options);

/// Makes undefined values zero, so that no register is read before it is written.
bool defineUndefined(llvm::Function &function);

/// Splits the vectoriser's loads that could read what is not theirs.
bool makeLoadsExact(llvm::Function &function);

/// Keeps clear of what goes wrong in code that is linked: all of the module if `inParts`, and else
/// what another build system may link, its exported functions.
void avoidLinkerBugs(llvm::Module &module, bool inParts);

/// Mends the PTX after `breakStaticCycles`.
void closeStaticCycles(std::string &ptx);

/// The same PTX, without the forms that ptxas is known to miscompile.
std::string avoidAssemblerBugs(llvm::StringRef ptx);

} // namespace rutile::backend
