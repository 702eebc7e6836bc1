// Where unrolling by a factor should differ from LLVM's choice.
//
// LLVM does not unroll a loop with a second exit, and a check is one. So a loop such as
//
//   for (v, c) in values.iter().zip(columns) { sum += v * x[c as usize] }
//
// would have one load in flight at a time. This pass unrolls the short, counted loops whose other
// exits are all checks. Each copy keeps its checks, in their order; MergeChecks.cpp then joins
// them.
//
// LLVM unrolls a loop over 100 bytes by five, which no wide load fits. It gets a power of two. A
// loop that fills a row gets what makes its stores 16 bytes wide, whatever branches it has.
//
// LLVM does not unroll a loop whose count takes a few instructions to work out, as that of a window
// which is cut at an edge does. With loads in the loop, that is worth it.
//
// A body whose count differs from thread to thread stays rolled if it is long, or branches and has
// no loads to overlap. A warp would run
// the unrolled loop for some of its threads, and then the loop for the remainder for the others.
//
// The pass only chooses factors for innermost loops, and LLVM's unroller keeps the order of all
// that the iterations do:
//
//   for k in 0..n { body(k) }     becomes     eight bodies at a time, and a loop for the rest
//
// A loop with a barrier or a warp operation is not unrolled, since threads could then wait in
// different copies.
#include "backend/Passes.h"
#include "backend/indices/Addresses.h"
#include "backend/loops/Loops.h"
#include "ir/Rewrite.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include <numeric>

using namespace llvm;

namespace rutile::backend {
namespace {

/// The instructions of an unrolled body. A longer one hides its own latency.
constexpr size_t maxUnrolled = 280, maxWithStores = 1200, maxDivergentBody = 48;
constexpr unsigned maxFactor = 8;

unsigned factorFor(const Loop &loop) {
  SmallVector<BasicBlock *> exiting;
  loop.getExitingBlocks(exiting);
  bool exitsSuit = exiting.size() > 1 && all_of(exiting, [&](BasicBlock *block) {
                     return Check::at(*block).has_value() == (block != loop.getLoopLatch());
                   });
  if (!loop.isInnermost() || !exitsSuit || hasUnrollTransformation(&loop) != TM_Unspecified)
    return 1;
  unsigned factor = maxFactor;
  while (factor > 1 && !canBeCopied(loop, maxUnrolled / factor))
    factor /= 2;
  // Eight loads of four bytes take a whole sector while it is in the cache.
  return factor == maxFactor && !canBeCopied(loop, maxUnrolled / (2 * factor)) ? factor / 2
                                                                               : factor;
}

/// By how many bytes an access moves on in its slice in each iteration; 0 if that is not known.
uint64_t stepInSlice(Instruction &access, const Loop &loop, ScalarEvolution &evolution) {
  Value *pointer = getLoadStorePointerOperand(&access);
  auto *address = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(pointer));
  auto *step = address && address->getLoop() == &loop && sliceOf(pointer)
                   ? dyn_cast<SCEVConstant>(address->getStepRecurrence(evolution))
                   : nullptr;
  return step ? step->getAPInt().getLimitedValue() : 0;
}

unsigned factorForWidth(const Loop &loop, ScalarEvolution &evolution) {
  unsigned trips = evolution.getSmallConstantTripCount(&loop);
  if (trips == 0 || !loop.isInnermost() || !loop.getExitingBlock() ||
      hasUnrollTransformation(&loop) != TM_Unspecified)
    return 1;
  uint64_t factor = 1;
  for (BasicBlock *block : loop.blocks()) {
    for (Instruction &load : make_filter_range(*block, IsaPred<LoadInst>)) {
      uint64_t bytes = accessBytes(load);
      if (stepInSlice(load, loop, evolution) == bytes)
        factor = std::max(factor, bit_floor(widestAccess / bytes));
    }
  }
  while (factor > 1 && (trips % factor != 0 || !canBeCopied(loop, maxUnrolled / factor)))
    factor /= 2;
  // With a short body, LLVM goes further by itself.
  return isPowerOf2_32(trips) || canBeCopied(loop, maxUnrolled / trips) ? 1 : factor;
}

/// A narrow store costs far more than a narrow load, which the cache serves.
unsigned factorForStores(const Loop &loop, ScalarEvolution &evolution) {
  if (!loop.isInnermost() || !loop.getLoopLatch() ||
      hasUnrollTransformation(&loop) != TM_Unspecified)
    return 1;
  uint64_t factor = 1;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &store : make_filter_range(*block, IsaPred<StoreInst>))
      if (uint64_t step = stepInSlice(store, loop, evolution); step != 0 && step < widestAccess)
        factor = std::max(factor, widestAccess / std::gcd(step, widestAccess));
  unsigned trips = evolution.getSmallConstantTripCount(&loop, loop.getLoopLatch());
  while (factor > 1 && (trips % factor != 0 || !canBeCopied(loop, maxWithStores / factor)))
    factor /= 2;
  return trips != 0 && (loop.getNumBlocks() > 1 || !canBeCopied(loop, maxUnrolled / factor))
             ? factor
             : 1;
}

/// For `(thread..1024).step_by(256)`, whose count follows from the range of `thread`.
unsigned factorForKnownCount(const Loop &loop, ScalarEvolution &evolution) {
  unsigned most = evolution.getSmallConstantMaxTripCount(&loop);
  const SCEV *rounds = evolution.getBackedgeTakenCount(&loop);
  return most > 1 && most <= maxFactor && !isa<SCEVCouldNotCompute, SCEVConstant>(rounds) &&
                 evolution.getUnsignedRangeMin(rounds).uge(most - 2) && loop.isInnermost() &&
                 hasUnrollTransformation(&loop) == TM_Unspecified &&
                 canBeCopied(loop, maxUnrolled / most)
             ? most
             : 1;
}

bool loadsFromSlice(const Loop &loop) {
  return any_of(loop.blocks(), [](BasicBlock *block) {
    return any_of(*block, [](Instruction &load) {
      return isa<LoadInst>(load) && sliceOf(load.getOperand(0));
    });
  });
}

unsigned factorForCostlyCount(Loop &loop, ScalarEvolution &evolution,
                              const TargetTransformInfo &costs) {
  constexpr unsigned factor = 4;
  if (!loop.isInnermost() || !loop.isLoopSimplifyForm() ||
      loop.getExitingBlock() != loop.getLoopLatch() ||
      hasUnrollTransformation(&loop) != TM_Unspecified ||
      !canBeCopied(loop, maxUnrolled / factor) || !loadsFromSlice(loop))
    return 1;
  const SCEV *count = evolution.getBackedgeTakenCount(&loop);
  return !isa<SCEVCouldNotCompute>(count) &&
                 SCEVExpander(evolution, "count")
                     .isHighCostExpansion(
                         evolution.getAddExpr(count, evolution.getOne(count->getType())), &loop,
                         SCEVCheapExpansionBudget, &costs, loop.getLoopPreheader()->getTerminator())
             ? factor
             : 1;
}

/// Whether threads take different ways through the body.
bool partsThreads(const Loop &loop, UniformityInfo &uniformity) {
  return any_of(loop.blocks(), [&](BasicBlock *block) {
    return !loop.isLoopExiting(block) && uniformity.hasDivergentTerminator(*block);
  });
}

} // namespace

bool unrollPartly(Function &function, FunctionAnalysisManager &analyses) {
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  bool changed = false;
  auto &uniformity = analyses.getResult<UniformityInfoAnalysis>(function);
  for (Loop *loop : loops.getLoopsInPreorder()) {
    if (loop->isInnermost() && loop->getLoopLatch() &&
        (!canBeCopied(*loop, maxDivergentBody) ||
         (partsThreads(*loop, uniformity) && !loadsFromSlice(*loop))) &&
        hasUnrollTransformation(loop) == TM_Unspecified &&
        uniformity.hasDivergentTerminator(*loop->getLoopLatch())) {
      loop->setLoopAlreadyUnrolled();
      changed = true;
    }
  }
  for (Loop *loop : loops.getLoopsInPreorder()) {
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    auto &costs = analyses.getResult<TargetIRAnalysis>(function);
    unsigned forWindow = factorForCostlyCount(*loop, evolution, costs);
    UnrollLoopOptions options{.Count = std::max({factorFor(*loop), factorForWidth(*loop, evolution),
                                                 factorForStores(*loop, evolution),
                                                 factorForKnownCount(*loop, evolution), forWindow}),
                              .Runtime = true,
                              // A window is short, so much of it is in the remainder.
                              .UnrollRemainder = forWindow > 1,
                              .SCEVExpansionBudget = 16,
                              .RuntimeUnrollMultiExit = true};
    Loop *remainder = nullptr;
    if (options.Count == 1)
      continue;
    LoopUnrollResult result = UnrollLoop(loop, options, &loops, &evolution,
                                         &analyses.getResult<DominatorTreeAnalysis>(function),
                                         &analyses.getResult<AssumptionAnalysis>(function), &costs,
                                         nullptr, /*PreserveLCSSA=*/true, &remainder);
    if (result == LoopUnrollResult::PartiallyUnrolled)
      loop->setLoopAlreadyUnrolled();
    changed |= result != LoopUnrollResult::Unmodified;
  }
  return changed;
}

} // namespace rutile::backend
