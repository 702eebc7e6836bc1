// The state of lowering one kernel, and the parts of the lowering, each of which has a file.
#pragma once

#include "tile/analysis/Facts.h"
#include "tile/lower/Numbers.h"
#include "tile/lower/Shared.h"

namespace rutile::tile {

class Lines;

class Lowering {
public:
  Lowering(mlir::Operation *kernel, llvm::Function &function, const Options &options, Lines *lines);

  Builder b;
  const Facts facts;

  const Regs &get(mlir::Value value) const { return values.at(value); }
  Reg scalar(mlir::Value value) const { return get(value).front(); }
  void set(mlir::Value value, Regs registers) { values[value] = std::move(registers); }
  /// The type of each register of a value.
  llvm::Type *typeOf(mlir::Value value);

  /// Lowers all operations of `block` but the terminator.
  void lowerBlock(mlir::Block &block);
  /// Reports that `op` cannot be lowered. Lowering stops after it.
  mlir::InFlightDiagnostic refuse(mlir::Operation *op);
  bool failed() const { return refused; }

private:
  void lowerOperation(mlir::Operation *op);
  void lowerElementwise(mlir::Operation *op);

  Lines *lines; ///< Null without line tables.
  llvm::DenseMap<mlir::Value, Regs> values;
  bool refused = false;
};

// Control.cpp
void lowerControl(Lowering &l, mlir::Operation *op);
Reg callElement(Lowering &l, mlir::Operation *op, llvm::StringRef name, llvm::ArrayRef<Reg> inputs);
void lowerAssert(Lowering &l, AssertOp op);
// Global.cpp
Regs lowerRead(Lowering &l, mlir::Operation *op);
void lowerWrite(Lowering &l, mlir::Operation *op);
void lowerCopy(Lowering &l, CopyAsyncOp op);
Regs lowerReadBuffer(Lowering &l, ReadBufferOp op);
/// The PTX suffixes for an ordering and its scope, such as `.acquire.gpu`.
std::string orderingSuffix(Ordering ordering, Scope scope);
// Atomics.cpp
Regs lowerAtomic(Lowering &l, AtomicOp op);
// Reduce.cpp
Regs lowerReduce(Lowering &l, ReduceOp op);
Regs lowerScan(Lowering &l, ScanOp op);
// Product.cpp
Regs lowerProduct(Lowering &l, MmaOp op);
// Print.cpp
void lowerPrint(Lowering &l, PrintOp op);

} // namespace rutile::tile
