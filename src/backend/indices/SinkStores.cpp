// A thread that fills its own row stores `p[0]`, `p[1]` and so on, and each store of a warp touches
// 32 sectors. Only stores of one block can become one wide store, and any check or `if` ends a
// block. So this pass moves a store to a slice down beside its neighbour:
//
//   p[0] = a;  if a > 0 { f() };  p[1] = b     becomes     if a > 0 { f() };  p[0] = a;  p[1] = b
//
// It is sound because nothing between the two may touch those bytes or order them for another
// thread, and every way from the first leads to the second, or to a panic. A panic ends the launch
// with its output undefined, and one whose message reads memory stops the move.
#include "backend/Passes.h"
#include "backend/indices/Addresses.h"
#include "ir/Rewrite.h"
#include "panic/Panic.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace rutile::backend {
namespace {

constexpr size_t maxBlocksPassed = 128;

bool canPass(StoreInst &store, Instruction &other, AAResults &aliases) {
  if (!isGuaranteedToTransferExecutionToSuccessor(&other) || other.isAtomic() || other.isVolatile())
    return false;
  if (auto *call = dyn_cast<CallBase>(&other); call && call->isConvergent())
    return false;
  // No slice is a static.
  if (Value *address = getLoadStorePointerOperand(&other);
      address && isa<GlobalVariable>(getUnderlyingObject(address)) &&
      getUnderlyingObject(address)->getType()->getPointerAddressSpace() != 0)
    return true;
  return isNoModRef(aliases.getModRefInfo(&other, MemoryLocation::get(&store)));
}

/// `last` is in the same loop, in another block that `store` dominates.
bool canSink(StoreInst &store, StoreInst &last, AAResults &aliases, const LoopInfo &loops) {
  SetVector<BasicBlock *> blocks;
  blocks.insert(store.getParent());
  for (size_t i = 0; i < blocks.size(); ++i) {
    BasicBlock *block = blocks[i];
    auto begin = i == 0 ? std::next(store.getIterator()) : block->begin();
    auto end = (block == last.getParent() ? &last : block->getTerminator())->getIterator();
    if (i == maxBlocksPassed || !std::all_of(begin, end, [&](Instruction &other) {
          return canPass(store, other, aliases);
        }))
      return false;
    if (block == last.getParent())
      continue;
    if (succ_empty(block))
      return false;
    for (BasicBlock *next : successors(block)) {
      if (onlyPanics(next) && !panicReadsMemory(next))
        continue;
      // A loop between the two might never end, and the next iteration has other addresses.
      if (loops.isLoopHeader(next) || next == store.getParent())
        return false;
      blocks.insert(next);
    }
  }
  return blocks.contains(last.getParent());
}

} // namespace

bool sinkStores(Function &function, FunctionAnalysisManager &analyses) {
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  auto &aliases = analyses.getResult<AAManager>(function);
  // The last store so far, going backwards, to each piece of 16 bytes after an address.
  DenseMap<std::pair<Value *, int64_t>, StoreInst *> lasts;
  bool changed = false;
  for (BasicBlock *block : post_order(&function)) {
    for (Instruction &instruction : make_early_inc_range(reverse(*block))) {
      auto *store = dyn_cast<StoreInst>(&instruction);
      if (!store || !store->isSimple() || !sliceOf(store->getPointerOperand()) ||
          accessBytes(*store) >= widestAccess)
        continue;
      APInt offset(64, 0);
      Value *base = store->getPointerOperand()->stripAndAccumulateConstantOffsets(
          function.getDataLayout(), offset, true);
      StoreInst *&last = lasts[{base, divideFloorSigned(offset.getSExtValue(), widestAccess)}];
      if (last && last->getParent() != block && dominators.dominates(block, last->getParent()) &&
          loops.getLoopFor(block) == loops.getLoopFor(last->getParent()) &&
          canSink(*store, *last, aliases, loops)) {
        store->moveBefore(last->getIterator());
        changed = true;
      }
      last = store;
    }
  }
  return changed;
}

} // namespace rutile::backend
