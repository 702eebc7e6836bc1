// `a[i - 1] + a[i] + a[i + 1]` is three checks, each with a load behind it. The GPU cannot start a
// load before the branch that guards it, so the loads wait for each other. This pass moves them
// behind the last check, and then tests all the checks with one branch:
//
//   if !(i - 1 < len.saturating_sub(2)) { the three checks, as they were }
//   the three loads
//
// The same check fails first, with the same message. A store may come to lie behind a check that
// fails, which nobody can see: a panic takes the context's memory with it.
#include "backend/Checks.h"
#include "backend/Passes.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace rutile::backend {
namespace {

/// Every index of a run stays in a register until its access.
constexpr size_t maxRun = 64;

/// A check, and its index's distance from that of the first check against the same limit.
struct Member {
  Check check;
  size_t anchor;
  int64_t distance = 0;
};

bool canBeDelayed(const Instruction &instruction) {
  if (auto *call = dyn_cast<CallBase>(&instruction))
    return !call->isConvergent() && !call->isVolatile() &&
           (isa<IntrinsicInst>(call) || call->doesNotAccessMemory()) && call->willReturn();
  return !instruction.isAtomic() && !instruction.isVolatile() && !isa<PHINode>(instruction);
}

/// Moves what `check` does not need out of its block, to where it has passed. Fails, and changes
/// nothing, unless what remains can be run ahead of time.
bool delayAccesses(const Check &check) {
  BasicBlock *block = check.branch->getParent();
  SmallPtrSet<const BasicBlock *, 8> failing(from_range, depth_first(check.fail()));
  SmallPtrSet<const Instruction *, 16> needed{check.branch};
  SmallVector<Instruction *> delayed;
  for (Instruction &instruction : drop_begin(reverse(*block))) {
    bool isNeeded = any_of(instruction.uses(), [&](const Use &use) {
      auto *user = cast<Instruction>(use.getUser());
      if (auto *phi = dyn_cast<PHINode>(user))
        return failing.contains(phi->getIncomingBlock(use)) ||
               (phi->getIncomingBlock(use) == block && phi->getParent() == check.fail());
      return needed.contains(user) || failing.contains(user->getParent());
    });
    if (isNeeded ? instruction.mayReadFromMemory() || !isSafeToSpeculativelyExecute(&instruction)
                 : !canBeDelayed(instruction))
      return false;
    if (isNeeded)
      needed.insert(&instruction);
    else
      delayed.push_back(&instruction);
  }
  if (!check.pass()->getSinglePredecessor())
    SplitEdge(block, check.pass());
  FoldSingleEntryPHINodes(check.pass());
  for (Instruction *instruction : delayed)
    instruction->moveBefore(check.pass()->begin());
  return true;
}

Member relate(const Check &check, ArrayRef<Member> earlier, ScalarEvolution &evolution) {
  std::optional<Bound> bound = check.bound();
  // Below a limit that is at most half the range, nearby indices cannot wrap around.
  if (bound && evolution.isKnownNonNegative(evolution.getSCEV(bound->limit))) {
    for (auto [position, member] : enumerate(earlier)) {
      std::optional<Bound> other = member.check.bound();
      if (member.anchor != position || !other || other->limit != bound->limit)
        continue;
      std::optional<APInt> distance = evolution.computeConstantDifference(
          evolution.getSCEV(bound->index), evolution.getSCEV(other->index));
      if (distance && distance->isSignedIntN(distance->getBitWidth() / 2))
        return {check, position, distance->getSExtValue()};
    }
  }
  return {check, earlier.size()};
}

/// Whether all the checks that have `run[anchor]` as their anchor pass.
Value *groupPasses(IRBuilder<> &builder, ArrayRef<Member> run, size_t anchor) {
  int64_t lowest = 0, highest = 0;
  for (const Member &member : run) {
    if (member.anchor == anchor) {
      lowest = std::min(lowest, member.distance);
      highest = std::max(highest, member.distance);
    }
  }
  const Check &check = run[anchor].check;
  Value *condition = check.branch->getCondition();
  if (lowest == highest)
    return check.passIndex == 0 ? condition : builder.CreateNot(condition);
  Bound bound = *check.bound();
  Type *type = bound.index->getType();
  Value *first = lowest == 0 ? bound.index : builder.CreateAdd(bound.index, ConstantInt::getSigned(type, lowest));
  return builder.CreateICmpULT(first, builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, bound.limit, ConstantInt::get(type, highest - lowest)));
}

void joinRun(ArrayRef<Member> run) {
  BranchInst *first = run.front().check.branch;
  BasicBlock *head = first->getParent();
  for (const Member &member : drop_begin(run)) {
    for (Instruction &instruction :
         make_early_inc_range(drop_end(*member.check.branch->getParent()))) {
      instruction.dropUBImplyingAttrsAndMetadata();
      instruction.moveBefore(first->getIterator());
    }
  }
  IRBuilder<> builder(first);
  Value *all = groupPasses(builder, run, 0);
  // A later condition may be poison when an earlier one is false.
  for (size_t i = 1; i < run.size(); ++i)
    if (run[i].anchor == i)
      all = builder.CreateLogicalAnd(all, groupPasses(builder, run, i));

  BasicBlock *oneByOne = head->splitBasicBlock(first);
  const Check &last = run.back().check;
  BranchInst *joined = BranchInst::Create(last.pass(), oneByOne, all);
  joined->setMetadata(LLVMContext::MD_prof,
                      MDBuilder(head->getContext()).createLikelyBranchWeights());
  ReplaceInstWithInst(head->getTerminator(), joined);
  ReplaceInstWithInst(last.branch, BranchInst::Create(last.fail()));
}

} // namespace

bool mergeChecks(Function &function, FunctionAnalysisManager &analyses) {
  // Scalar evolution is asked first, while the dominator tree that it uses is still right.
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  SmallVector<SmallVector<Member>> chains;
  SmallPtrSet<BasicBlock *, 16> taken;
  for (BasicBlock *start : ReversePostOrderTraversal<Function *>(&function)) {
    SmallVector<Member> chain;
    for (BasicBlock *block = start; chain.size() < maxRun && taken.insert(block).second;) {
      std::optional<Check> check = Check::at(*block);
      if (!check)
        break;
      chain.push_back(relate(*check, chain, evolution));
      block = check->pass();
      if (!block->getSinglePredecessor())
        break;
    }
    if (chain.size() > 1)
      chains.push_back(std::move(chain));
  }

  bool changed = false;
  for (ArrayRef<Member> chain : chains) {
    for (size_t start = 0, end = 0; start < chain.size(); start = end) {
      SmallVector<Member> run;
      for (end = start; end < chain.size() && (end == start || delayAccesses(chain[end].check));
           ++end) {
        // The chain's anchor may lie in an earlier run; then the first of its group takes over.
        const Member *same = find_if(chain.slice(start, end - start), [&](const Member &member) {
          return member.anchor == chain[end].anchor;
        });
        run.push_back({chain[end].check, static_cast<size_t>(same - &chain[start]),
                       chain[end].distance - same->distance});
      }
      if (run.size() > 1) {
        joinRun(run);
        changed = true;
      }
    }
  }
  return changed;
}

} // namespace rutile::backend
