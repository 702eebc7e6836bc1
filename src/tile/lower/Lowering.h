// The state of lowering one kernel. Each operation's `lower` is defined in this folder.
#pragma once

#include "tile/analysis/Divisibility.h"
#include "tile/lower/Lines.h"
#include "tile/lower/Numbers.h"
#include "tile/lower/Shared.h"

namespace rutile::tile {

/// The stage of a buffer that the producer or a consumer acquires next, and the parity of its
/// mbarrier, as two variables on the stack.
struct Cursor {
  Reg stage = nullptr, phase = nullptr;
};

class Lowering {
public:
  Lowering(mlir::Operation *kernel, llvm::Function &function, const Options &options);

  Builder b;
  const Divisibility divisibility;
  LaunchSetup setup;
  Regs tensorMaps; ///< The address of each of the setup's maps.
  /// The block's position and the grid's size along each axis, if they are not the hardware's.
  Regs blockIds, gridSizes;
  llvm::DenseMap<mlir::Value, Cursor> cursors;
  /// For the result of a `tile.wgmma`, the registers that the running product reads.
  llvm::DenseMap<mlir::Value, Regs> inUse;

  const Regs &get(mlir::Value value) const { return values.at(value); }
  Reg scalar(mlir::Value value) const { return get(value).front(); }
  void set(mlir::Value value, Regs registers) { values[value] = std::move(registers); }
  /// The type of each register of a value.
  llvm::Type *typeOf(mlir::Value value);

  /// The offset in shared memory of the bytes that `op` asked for with `getScratchBytes`.
  unsigned scratch(ScratchOpInterface op) const;
  /// Calls `compute` with the operands of each element. If that gives null, `op` is refused.
  Regs elementwise(mlir::Operation *op, llvm::function_ref<Reg(llvm::ArrayRef<Reg>)> compute);

  /// Lowers all operations of `block` but the terminator.
  void lowerBlock(mlir::Block &block);
  /// Reports that `op` cannot be lowered. Lowering stops after it.
  mlir::InFlightDiagnostic refuse(mlir::Operation *op);
  bool failed() const { return refused; }

private:
  void lowerOperation(mlir::Operation *op);

  std::optional<Lines> lines;
  llvm::DenseMap<mlir::Value, Regs> values;
  bool refused = false;
};

/// How a register holds a scalar or an element of `type`; null if none can.
llvm::Type *lowerType(mlir::Type type, const llvm::Module &module);
/// The number of registers that a thread has of a value.
unsigned registersIn(mlir::Value value);

// Control.cpp
/// The registers of some values as they travel between blocks, and the way back.
Regs flatten(Lowering &l, mlir::ValueRange values);
void assign(Lowering &l, mlir::ValueRange values, llvm::ArrayRef<Reg> all);
void lowerControl(Lowering &l, mlir::Operation *op);

// Global.cpp
/// The PTX suffixes for an ordering and its scope, such as `.acquire.gpu`.
std::string orderingSuffix(const Access &access);
/// Gives the values that `op` has read to the threads that hold copies, if they did not read.
Regs shareResult(Lowering &l, ScratchOpInterface op, const Regs &values);

// WarpSpecialize.cpp
/// PTX for an instruction across which ptxas moves no arithmetic.
std::string pinnedInPlace(const std::string &instruction);
unsigned blockThreads(mlir::Operation *kernel);
/// The address of the mbarrier that says that a stage is full.
Reg fullBarrier(Lowering &l, mlir::Value buffer, Reg stage);

// Tma.cpp
/// The address of a tile in a stage of a buffer.
Reg tileAddress(Lowering &l, mlir::Value buffer, mlir::Value stage, TmaSwizzleAttr swizzle);

} // namespace rutile::tile
