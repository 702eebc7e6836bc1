// Functions with so many checks that they are compiled in parts; see LongFunctions.cpp.
#pragma once

#include <llvm/IR/Function.h>

namespace rutile::backend {

bool hasTooManyChecks(llvm::Function &function);

bool isPart(const llvm::Function &function);

/// Whether `function` has rejoined its parts, and still has the checks for which it was cut.
bool isTooLongAgain(llvm::Function &function);

/// Inlines the parts that `function` calls, unless it would then have more than `maxInstructions`.
/// Gives whether it did.
bool rejoinParts(llvm::Function &function, size_t maxInstructions);

} // namespace rutile::backend
