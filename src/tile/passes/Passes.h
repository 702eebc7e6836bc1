// The passes between the dialect as it is raised and its lowering. Pipeline.cpp gives their order.
#pragma once

#include "tile/Pipeline.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace rutile::tile {

/// Folds constants, merges equal operations and moves invariant ones out of loops.
mlir::LogicalResult simplify(mlir::func::FuncOp kernel, const Options &options);

/// Rewrites `cat`, `extract`, `insert` and `repack` as broadcasts, selections and reductions.
mlir::LogicalResult expand(mlir::func::FuncOp kernel, const Options &options);

/// Picks the number of warps in a block.
mlir::LogicalResult chooseWarps(mlir::func::FuncOp kernel, const Options &options);

/// Gives every tile a layout, and adds `tile.relayout` where one layout cannot serve.
mlir::LogicalResult assignLayouts(mlir::func::FuncOp kernel, const Options &options);

/// Fetches the operands of matrix products some iterations ahead, by asynchronous copies.
mlir::LogicalResult pipelineLoads(mlir::func::FuncOp kernel, const Options &options);

/// Places buffers and scratch memory, reusing what is no longer live.
mlir::LogicalResult allocateShared(mlir::func::FuncOp kernel, const Options &options);

/// Adds the barriers that keep accesses to shared and global memory in program order.
mlir::LogicalResult insertBarriers(mlir::func::FuncOp kernel, const Options &options);

/// What `simplify` does, without the folding, which knows nothing of layouts.
void tidy(mlir::func::FuncOp kernel);

struct Pass {
  llvm::StringLiteral name;
  mlir::LogicalResult (*run)(mlir::func::FuncOp, const Options &);
};

/// Every pass, in the order in which they run.
llvm::ArrayRef<Pass> passes();

} // namespace rutile::tile
