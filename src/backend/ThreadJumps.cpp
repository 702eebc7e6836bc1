// LLVM turns jump threading off for GPUs. But Rust's `Option`s and iterators dissolve only through
// it: without it, `for x in [a, b, c]` stays a loop over an array in local memory. It never copies
// a convergent call, and barriers are not taken to be aligned until after it.
#include "backend/Passes.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>

using namespace llvm;

namespace rutile::backend {

bool threadJumps(Function &function, FunctionAnalysisManager &analyses) {
  if (function.size() < 3)
    return false;
  auto updater = std::make_unique<DomTreeUpdater>(analyses.getResult<DominatorTreeAnalysis>(function),
                                                  DomTreeUpdater::UpdateStrategy::Lazy);
  return JumpThreadingPass().runImpl(
      function, &analyses, &analyses.getResult<TargetLibraryAnalysis>(function),
      &analyses.getResult<TargetIRAnalysis>(function), &analyses.getResult<LazyValueAnalysis>(function),
      &analyses.getResult<AAManager>(function), std::move(updater), nullptr, nullptr);
}

} // namespace rutile::backend
