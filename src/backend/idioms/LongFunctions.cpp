// Several of LLVM's passes, and ptxas, take time that grows as the square of the branches in one
// function. Generated code can have thousands of checks in a row, so this pass cuts such a function
// into parts of a few hundred, which stay calls:
//
//   fn many(a, i) { 4,000 checks }     becomes     fn many(a, i) { part1(a, i); ..; part16(a, i) }
//
// It runs on rustc's output, and again on what inlining has made long. The calls only slow the
// exact kernel. Its variants rejoin the parts once those are optimised, and are kept if their
// launches can make most of the checks.
//
// A part is a set of blocks with one way in, so moving it changes neither the order of anything nor
// which threads run it together. Inline PTX with effects may rely on registers that a call would
// not keep, as `wgmma` does, so a function that has any stays whole.
#include "backend/idioms/LongFunctions.h"

#include "backend/Passes.h"
#include "ir/Calls.h"
#include "ir/LlvmReleases.h"
#include "ir/Rewrite.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

using namespace llvm;

namespace rutile::backend {
namespace {

constexpr ptrdiff_t maxChecks = 1000, checksInPart = 250;
constexpr StringLiteral partAttribute = "rutile.part", rejoinedAttribute = "rutile.rejoined";

/// Cheaper than `Check::at`, which searches; and one that is proved does not count.
bool endsInCheck(BasicBlock &block) {
  auto *branch = dyn_cast<CondBrInst>(block.getTerminator());
  return branch && !isa<Constant>(branch->getCondition()) &&
         any_of(successors(&block),
                [](BasicBlock *next) { return isa<UnreachableInst>(next->getTerminator()); });
}

/// LLVM sinks arithmetic past checks, so all that a long sum loads would be passed from part to
/// part. This moves it back up to its operands, where that ends one of their lives.
void raiseArithmetic(Function &function, const DominatorTree &dominators) {
  for (Instruction *instruction : inReversePostOrder(function)) {
    if (instruction->mayReadFromMemory() || !isSafeToSpeculativelyExecute(instruction))
      continue;
    BasicBlock *latest = nullptr;
    bool endsOne = false;
    for (Value *operand : instruction->operands())
      if (auto *source = dyn_cast<Instruction>(operand)) {
        endsOne |= source->hasOneUse();
        if (!latest || dominators.dominates(latest, source->getParent()))
          latest = source->getParent();
      }
    if (endsOne && latest != instruction->getParent())
      speculate(*instruction, *latest->getTerminator());
  }
}

struct Part {
  /// The way in comes last.
  SmallVector<BasicBlock *> blocks;
  ptrdiff_t checks = 0;
};

/// Each is a subtree of the dominator tree, less the parts within it.
std::vector<Part> partsOf(DominatorTree &dominators) {
  std::vector<Part> parts;
  DenseMap<DomTreeNode *, Part> open;
  for (DomTreeNode *node : post_order(dominators.getRootNode())) {
    BasicBlock *block = node->getBlock();
    Part part;
    for (DomTreeNode *child : node->children()) {
      Part below = std::move(open[child]);
      if (below.blocks.size() > part.blocks.size())
        std::swap(below, part);
      append_range(part.blocks, below.blocks);
      part.checks += below.checks;
    }
    if (!isa<ReturnInst>(block->getTerminator()))
      part.blocks.push_back(block);
    part.checks += endsInCheck(*block);
    if (part.checks >= checksInPart && !block->isEntryBlock())
      parts.push_back(std::move(part));
    else
      open[node] = std::move(part);
  }
  return parts;
}

void split(Function &function) {
  DominatorTree dominators(function);
  raiseArithmetic(function, dominators);
  CodeExtractorAnalysisCache cache(function);
  for (const Part &blocks : partsOf(dominators)) {
    // This refuses blocks that another part can branch into.
    CodeExtractor extractor(to_vector(reverse(blocks.blocks)));
    Function *part = extractor.extractCodeRegion(cache);
    if (!part)
      continue;
    // It would inherit a kernel's contract.
    part->removeFnAttrs(AttributeMask(part->getAttributes().getFnAttrs()));
    for (Attribute::AttrKind kind :
         {Attribute::Convergent, Attribute::NoInline, Attribute::NoUnwind})
      part->addFnAttr(kind);
    part->addFnAttr(partAttribute);
  }
}

} // namespace

bool hasTooManyChecks(Function &function) { return count_if(function, endsInCheck) > maxChecks; }

bool isPart(const Function &function) { return function.hasFnAttribute(partAttribute); }

bool isTooLongAgain(Function &function) {
  return function.hasFnAttribute(rejoinedAttribute) && hasTooManyChecks(function);
}

bool rejoinParts(Function &function, size_t maxInstructions) {
  SmallVector<CallInst *> calls = instructionsOf<CallInst>(function);
  erase_if(calls, [](CallInst *call) { return !call->hasFnAttr(partAttribute); });
  size_t size = function.getInstructionCount();
  for (CallInst *call : calls)
    size += call->getCalledFunction()->getInstructionCount();
  if (size > maxInstructions)
    return false;
  for (CallInst *call : calls) {
    InlineFunctionInfo info;
    if (InlineFunction(*call, info).isSuccess())
      function.addFnAttr(rejoinedAttribute);
  }
  return true;
}

void splitLongFunctions(Module &module) {
  SmallVector<Function *> all(make_pointer_range(make_filter_range(module, hasTooManyChecks)));
  if (all.empty())
    return;
  auto hasEffects = [](CallInst *call) {
    return call->isInlineAsm() && call->mayHaveSideEffects();
  };
  Functions whole;
  for (Function &function : module)
    if (any_of(instructionsOf<CallInst>(function), hasEffects))
      whole.insert(&function);
  whole = Calls(module).withCallers(whole);
  for (Function *function : all)
    if (!whole.contains(function))
      split(*function);
}

} // namespace rutile::backend
