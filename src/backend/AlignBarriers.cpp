// `bar.sync` is undefined unless all threads of a warp execute the same one together, and rustc may
// have copied a barrier into two branches, within code that it optimised long ago. So barriers
// start as `barrier.sync`, which threads may reach anywhere, and only those that provably every
// thread reaches alike become `bar.sync`. Paths that panic do not count: they end the launch.
#include "backend/Panic.h"
#include "backend/Passes.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace rutile::backend {
namespace {

/// Beyond this, the analysis is not worth its quadratic memory.
constexpr size_t maxBlocks = 8192;

/// Whether an instruction can give threads of one block different results from equal operands.
bool variesByThread(const Instruction &instruction) {
  if (auto *load = dyn_cast<LoadInst>(&instruction)) {
    auto *parameter = dyn_cast<Argument>(getUnderlyingObject(load->getPointerOperand()));
    return !parameter || !parameter->onlyReadsMemory() ||
           !(parameter->hasNoAliasAttr() || parameter->hasByValAttr());
  }
  if (auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
    StringRef name = intrinsic->getCalledFunction()->getName();
    if (name.consume_front("llvm.nvvm.read.ptx.sreg."))
      return !is_contained({"ctaid", "nctaid", "ntid"}, name.split('.').first);
    return !intrinsic->doesNotAccessMemory();
  }
  return isa<CallBase, AllocaInst>(instruction) || instruction.mayReadFromMemory();
}

/// The blocks that some threads of a block may reach while others do not, or at another time.
class DivergentBlocks {
public:
  explicit DivergentBlocks(Function &function) {
    for (BasicBlock *block : post_order(&function))
      if (!onlyPanics(block))
        blocks.insert({block, blocks.size()});
    findPostDominators();
    for (Instruction &instruction : instructions(function))
      if (variesByThread(instruction))
        varying.insert(&instruction);
    for (size_t i = 0; i < varying.size(); ++i) {
      Instruction *instruction = varying[i];
      for (User *user : instruction->users())
        varying.insert(cast<Instruction>(user));
      if (instruction->isTerminator())
        divergeAt(*instruction->getParent());
    }
  }

  bool contains(BasicBlock *block) const {
    return divergent.contains(block) || !blocks.contains(block);
  }

private:
  SmallVector<BasicBlock *, 2> liveSuccessors(BasicBlock &block) const {
    return filter_to_vector<2>(successors(&block),
                               [&](BasicBlock *s) { return blocks.contains(s); });
  }

  void findPostDominators() {
    postDominators.assign(blocks.size(), BitVector(blocks.size(), true));
    for (bool changed = true; changed;) {
      changed = false;
      for (auto [block, index] : blocks) {
        SmallVector<BasicBlock *, 2> next = liveSuccessors(*block);
        BitVector set(blocks.size(), !next.empty());
        for (BasicBlock *successor : next)
          set &= postDominators[blocks.lookup(successor)];
        set.set(index);
        changed |= set != postDominators[index];
        postDominators[index] = std::move(set);
      }
    }
  }

  /// Marks all from a branch up to where its sides meet again.
  void divergeAt(BasicBlock &branch) {
    SmallVector<BasicBlock *, 2> sides = liveSuccessors(branch);
    if (!blocks.contains(&branch) || sides.size() < 2)
      return;
    const BitVector &meetings = postDominators[blocks.lookup(&branch)];
    // In a loop without an exit, every block passes for a post-dominator of every other.
    bool everMeet = !meetings.all();
    SetVector<BasicBlock *> region(sides.begin(), sides.end());
    for (size_t i = 0; i < region.size(); ++i) {
      BasicBlock *block = region[i];
      if (everMeet && block != &branch && meetings[blocks.lookup(block)]) {
        varying.insert_range(make_pointer_range(block->phis()));
        continue;
      }
      divergent.insert(block);
      varying.insert_range(make_pointer_range(*block));
      region.insert_range(liveSuccessors(*block));
    }
  }

  MapVector<BasicBlock *, size_t> blocks;
  std::vector<BitVector> postDominators;
  SetVector<Instruction *> varying;
  SmallPtrSet<BasicBlock *, 16> divergent;
};

} // namespace

bool alignBarriers(Function &function, FunctionAnalysisManager &) {
  SmallVector<IntrinsicInst *> barriers;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
        call && call->getIntrinsicID() == Intrinsic::nvvm_barrier_cta_sync_all)
      barriers.push_back(call);
  // A function that is called knows nothing of its callers' branches.
  if (barriers.empty() || function.getCallingConv() != CallingConv::PTX_Kernel ||
      function.size() > maxBlocks)
    return false;

  DivergentBlocks divergent(function);
  erase_if(barriers, [&](IntrinsicInst *call) { return divergent.contains(call->getParent()); });
  for (IntrinsicInst *barrier : barriers)
    barrier->setCalledFunction(Intrinsic::getOrInsertDeclaration(
        function.getParent(), Intrinsic::nvvm_barrier_cta_sync_aligned_all));
  return !barriers.empty();
}

} // namespace rutile::backend
