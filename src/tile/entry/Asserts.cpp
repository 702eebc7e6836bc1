// Takes panics out of the control flow, where they would be extra exits of every loop.
#include "tile/entry/Entry.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace rutile::tile::entry {
namespace {

using BlockSet = SmallPtrSet<BasicBlock *, 16>;

/// The blocks from which every path ends in `unreachable` with only scalar code on the way.
BlockSet findDoomed(Function &function, const TileTypes &tiles) {
  auto scalar = [&](const Instruction &instruction) {
    return opOf(&instruction) == Op::None && !tiles.contains(&instruction);
  };
  BlockSet doomed;
  for (BasicBlock *block : post_order(&function))
    if (!isa<ReturnInst>(block->getTerminator()) && all_of(*block, scalar) &&
        all_of(successors(block), [&](BasicBlock *next) { return doomed.contains(next); }))
      doomed.insert(block);
  return doomed;
}

/// Replaces the edge from `branch` to its doomed successor with an assertion.
void straighten(BranchInst &branch, unsigned failing) {
  BasicBlock *block = branch.getParent();
  // A block of its own gives the phis beyond it one way in.
  BasicBlock *edge = SplitEdge(block, branch.getSuccessor(failing));
  SetVector<BasicBlock *> body;
  body.insert(edge);
  for (size_t i = 0; i < body.size(); ++i)
    body.insert_range(successors(body[i]));
  FoldSingleEntryPHINodes(edge);

  IRBuilder<> builder(&branch);
  SmallVector<Value *> inputs;
  DenseMap<const Value *, Value *> copies;
  Function *handler = outline(body.getArrayRef(), builder.getVoidTy(), {}, "panic", inputs, copies);
  handler->addFnAttr(Attribute::AlwaysInline);
  Value *holds = failing ? branch.getCondition() : builder.CreateNot(branch.getCondition());
  inputs.insert(inputs.begin(), {holds, handler});
  builder.CreateCall(declareVariadic(*block->getModule(), Op::Assert), inputs);
  builder.CreateBr(branch.getSuccessor(1 - failing));
  branch.eraseFromParent();
}

} // namespace

void straightenPanics(Function &function) {
  BlockSet doomed = findDoomed(function, findTiles(function));
  SmallVector<std::pair<BranchInst *, unsigned>> edges;
  for (BasicBlock &block : function)
    if (auto *branch = dyn_cast<BranchInst>(block.getTerminator()))
      if (branch->isConditional() && !doomed.contains(&block))
        if (doomed.contains(branch->getSuccessor(0)) != doomed.contains(branch->getSuccessor(1)))
          edges.emplace_back(branch, doomed.contains(branch->getSuccessor(1)));
  for (auto [branch, failing] : edges)
    straighten(*branch, failing);
  removeUnreachableBlocks(function);
}

} // namespace rutile::tile::entry
