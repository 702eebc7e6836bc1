// An iterator that steps only while it yields, as `if i < n { self.i += step; Some(i) }` does, can
// leave a loop with two counters, one a step ahead of the other:
//
//   i = ahead;  ahead += i < n ? step : 0;  go round if i < n
//
// The passes on strided loops know a single counter, so this makes it `i += step`.
#include "backend/Loops.h"
#include "backend/Passes.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace rutile::backend {
namespace {

/// What is added to `phi` whenever the loop goes round, if that is always the same.
Value *stepOf(PHINode &phi, const Loop &loop) {
  auto *branch = cast<BranchInst>(loop.getLoopLatch()->getTerminator());
  auto onGoingRound = [&](Value *value) {
    auto *choice = dyn_cast<SelectInst>(value);
    if (!choice || choice->getCondition() != branch->getCondition())
      return value;
    return branch->getSuccessor(0) == loop.getHeader() ? choice->getTrueValue()
                                                       : choice->getFalseValue();
  };
  Value *step = nullptr;
  if (!match(onGoingRound(phi.getIncomingValueForBlock(loop.getLoopLatch())),
             m_c_Add(m_Specific(&phi), m_Value(step))))
    return nullptr;
  step = onGoingRound(step);
  return loop.isLoopInvariant(step) ? step : nullptr;
}

bool join(const Loop &loop) {
  std::optional<GuardedCounter> counter =
      loop.isLoopSimplifyForm() ? guardedCounter(loop) : std::nullopt;
  auto *ahead = counter ? dyn_cast<PHINode>(counter->next) : nullptr;
  if (!ahead || ahead == counter->phi || ahead->getParent() != loop.getHeader())
    return false;
  Value *step = stepOf(*ahead, loop);
  auto first = [&](PHINode *phi) { return phi->getIncomingValueForBlock(loop.getLoopPreheader()); };
  if (!step || !match(first(ahead), m_c_Add(m_Specific(first(counter->phi)), m_Specific(step))))
    return false;
  IRBuilder<> builder(loop.getHeader(), loop.getHeader()->getFirstInsertionPt());
  ahead->replaceAllUsesWith(builder.CreateAdd(counter->phi, step));
  ahead->eraseFromParent();
  return true;
}

} // namespace

bool joinCounters(Function &function, FunctionAnalysisManager &analyses) {
  return count_if(analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder(),
                  [](const Loop *loop) { return join(*loop); }) != 0;
}

} // namespace rutile::backend
