#include "tile/Pipeline.h"

#include "tile/analysis/Access.h"
#include "tile/lower/Lower.h"
#include "tile/passes/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace rutile::tile {
namespace {

/// Refuses what the operations' own verifiers let through, but no pass expects, and withdraws
/// promises that the kernel itself breaks.
LogicalResult check(func::FuncOp kernel, const Options &) {
  if (!kernel.getBody().hasOneBlock() || kernel.getNumResults() != 0 ||
      llvm::any_of(kernel.getArguments(), holdsTile))
    return kernel.emitError("a kernel is one block that takes scalars and returns nothing");
  const WalkResult result = kernel.walk([&](Operation *op) -> WalkResult {
    for (const Value value : op->getResults())
      if (holdsTile(value) && !isTile(value.getType()))
        return op->emitError() << value.getType() << " is no tile: extents must be powers of two, "
                               << "with at most " << maxTileElements << " elements in all";
    auto constant = dyn_cast<arith::ConstantOp>(op);
    if (constant && holdsTile(constant) && !isa<SplatElementsAttr>(constant.getValue()))
      return op->emitError("a constant tile must have one value in every element");
    // Unsafe code may write through a shared reference to a tensor.
    if (const auto access = Access::of(op); access && access->writes && isReadOnly(access->address))
      kernel.removeArgAttr(ownerOf(access->address).getArgNumber(), readOnlyAttr);
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

constexpr Pass pipeline[] = {
    {"check", check},
    {"simplify", simplify},
    {"expand", expand},
    {"choose-warps", chooseWarps},
    {"assign-layouts", assignLayouts},
    {"pipeline-loads", pipelineLoads},
    {"allocate-shared", allocateShared},
    {"insert-barriers", insertBarriers},
};

LogicalResult run(ModuleOp source, llvm::Module &module, const Options &options,
                  LaunchFacts &facts) {
  if (failed(verify(source)))
    return failure();
  if (!llvm::hasSingleElement(source.getOps<func::FuncOp>()))
    return source.emitError("expected exactly one kernel");
  func::FuncOp kernel = *source.getOps<func::FuncOp>().begin();
  for (const Pass &pass : pipeline) {
    if (failed(pass.run(kernel, options)))
      return failure();
    if (options.trace != nullptr)
      *options.trace << "// After " << pass.name << "\n" << kernel << "\n";
  }
  facts = {32 * numberOf(kernel, warpsAttr), numberOf(kernel, sharedAttr)};
  return lower(kernel, module, options);
}

} // namespace

ArrayRef<Pass> passes() { return pipeline; }

void loadDialects(MLIRContext &context) {
  context.loadDialect<TileDialect, func::FuncDialect, arith::ArithDialect, math::MathDialect,
                      scf::SCFDialect, ub::UBDialect>();
}

llvm::Expected<LaunchFacts> compile(ModuleOp kernel, llvm::Module &module, const Options &options) {
  std::string message;
  const ScopedDiagnosticHandler handler(kernel.getContext(), [&](Diagnostic &diagnostic) {
    if (!message.empty() || diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    llvm::raw_string_ostream out(message);
    if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      out << place.getFilename().getValue() << ':' << place.getLine() << ':' << place.getColumn()
          << ": ";
    out << diagnostic;
  });
  LaunchFacts facts;
  if (failed(run(kernel, module, options, facts)))
    return llvm::createStringError(message);
  return facts;
}

} // namespace rutile::tile
