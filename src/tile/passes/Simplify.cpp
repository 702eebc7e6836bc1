#include "tile/passes/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace rutile::tile {

void tidy(func::FuncOp kernel) {
  kernel.walk([](LoopLikeOpInterface loop) { moveLoopInvariantCode(loop); });
  IRRewriter rewriter(kernel.getContext());
  DominanceInfo dominance(kernel);
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
}

LogicalResult simplify(func::FuncOp kernel, const Options &) {
  // Only the patterns of operations that occur: collecting all would take longer than using them.
  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  DenseSet<OperationName> seen;
  kernel.walk([&](Operation *op) {
    if (seen.insert(op->getName()).second)
      op->getName().getCanonicalizationPatterns(patterns, context);
  });
  // Failure means only that the patterns did not settle, and the kernel is valid either way.
  (void)applyPatternsGreedily(kernel, std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal());
  tidy(kernel);
  return success();
}

} // namespace rutile::tile
