// LLVM's NVPTX target, set up once.
#pragma once

#include "backend/Backend.h"

#include <memory>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace rutile::backend {

/// The target machine for these options.
std::unique_ptr<llvm::TargetMachine> createMachine(const Options &options);

} // namespace rutile::backend
