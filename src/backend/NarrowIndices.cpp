// Rust indexes with 64 bits and a GPU computes with 32, so each `usize` operation is two
// instructions. Where the values' ranges allow it, this pass makes it one.
#include "backend/Passes.h"

#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace rutile::backend {
namespace {

bool fits32(const ConstantRange &range) { return range.getActiveBits() <= 32; }

/// Whether `value` is a 32-bit one that has been widened.
bool isWidened(Value *value) {
  const APInt *constant = nullptr;
  Value *narrow = nullptr;
  return (match(value, m_APInt(constant)) && constant->isIntN(32)) ||
         (match(value, m_ZExt(m_Value(narrow))) && narrow->getType()->isIntegerTy(32));
}

Value *low(IRBuilder<> &builder, Value *value) {
  if (auto *widened = dyn_cast<ZExtInst>(value); widened && isWidened(widened))
    return widened->getOperand(0);
  return builder.CreateTrunc(value, builder.getInt32Ty());
}

bool lowWordsDecide(ICmpInst &compare, LazyValueInfo &ranges) {
  ConstantRange left = ranges.getConstantRangeAtUse(compare.getOperandUse(0), false);
  ConstantRange right = ranges.getConstantRangeAtUse(compare.getOperandUse(1), false);
  if (!compare.isEquality())
    return fits32(left) && fits32(right);
  // Values that are less than 2^32 apart are equal if their low words are.
  return fits32(left.sub(right).abs());
}

Value *narrowed(Instruction &instruction, LazyValueInfo &ranges) {
  IRBuilder<> builder(&instruction);
  if (instruction.getNumOperands() != 2 || !instruction.getOperand(0)->getType()->isIntegerTy(64))
    return nullptr;
  Value *left = instruction.getOperand(0), *right = instruction.getOperand(1);
  if (auto *compare = dyn_cast<ICmpInst>(&instruction)) {
    if (!lowWordsDecide(*compare, ranges))
      return nullptr;
    Value *first = low(builder, left);
    return builder.CreateICmp(compare->getUnsignedPredicate(), first, low(builder, right));
  }

  auto *operation = dyn_cast<BinaryOperator>(&instruction);
  if (!operation || !isWidened(left) || !isWidened(right))
    return nullptr;
  auto opcode = match(operation, m_DisjointOr(m_Value(), m_Value())) ? Instruction::Add
                                                                     : operation->getOpcode();
  auto *shift = dyn_cast<ConstantInt>(right);
  bool exact = opcode == Instruction::Add || opcode == Instruction::Mul ||
               (opcode == Instruction::Shl && shift && shift->getZExtValue() < 32);
  if (!exact || !fits32(ranges.getConstantRange(operation, operation, false)))
    return nullptr;
  Value *result = builder.CreateBinOp(opcode, low(builder, left), low(builder, right));
  if (auto *made = dyn_cast<Instruction>(result))
    made->setHasNoUnsignedWrap();
  return builder.CreateZExt(result, operation->getType());
}

} // namespace

bool narrowIndices(Function &function, FunctionAnalysisManager &analyses) {
  LazyValueInfo &ranges = analyses.getResult<LazyValueAnalysis>(function);
  // Comparisons change last: while they are wide, they tell of the ranges of wide values.
  SmallVector<std::pair<Instruction *, Value *>> comparisons;
  bool changed = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    Value *replacement = narrowed(instruction, ranges);
    if (replacement && isa<ICmpInst>(instruction))
      comparisons.emplace_back(&instruction, replacement);
    else if (replacement)
      instruction.replaceAllUsesWith(replacement);
    changed |= replacement != nullptr;
  }
  for (auto [wide, narrow] : comparisons)
    wide->replaceAllUsesWith(narrow);
  return changed;
}

} // namespace rutile::backend
