// Patterns of every Rust kernel that LLVM's instruction selection makes worse. As inline PTX they
// are closed to it, and still open to ptxas. This is the last pass before lowering:
//
//   (zext(block) << 8) | thread     becomes     mad.wide.u32 r, block, 256, thread
//
// Each function below has one pattern. It is sound because each piece of PTX computes the bits of
// what it replaces; and where those were poison, any bits will do.
#include "backend/Passes.h"
#include "backend/indices/Addresses.h"
#include "ir/Calls.h"
#include "ir/Rewrite.h"
#include "panic/Panic.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace rutile::backend {
namespace {

Value *pure(Instruction &before, Type *result, StringRef text, StringRef constraints,
            ArrayRef<Value *> operands) {
  IRBuilder<> builder(&before);
  return createInlinePtx(builder, result, text, constraints, operands, /*pure=*/true);
}

bool isWideOrder(Value *value) {
  if (auto *frozen = dyn_cast<FreezeInst>(value))
    value = frozen->getOperand(0);
  auto *compare = dyn_cast<ICmpInst>(value);
  return compare && compare->isRelational() && compare->getOperand(0)->getType()->isIntegerTy(64);
}

/// `i < a && i < b` would become `i < min(a, b)`, and a 64-bit minimum is four instructions.
Value *pinLogic(Instruction &instruction) {
  Value *left = nullptr, *right = nullptr;
  if (!instruction.getType()->isIntegerTy(1) ||
      !match(&instruction, m_LogicalOp(m_Value(left), m_Value(right))) ||
      !(isWideOrder(left) || isWideOrder(right)))
    return nullptr;
  return pure(instruction, instruction.getType(),
              match(&instruction, m_LogicalAnd()) ? "and.pred $0, $1, $2;" : "or.pred $0, $1, $2;",
              "=b,b,b", {left, right});
}

/// `block * 256 + thread` would become a multiplication and an `or`, which do not fuse.
Value *pinGlobalIndex(Instruction &instruction) {
  Value *block = nullptr, *thread = nullptr;
  uint64_t shift = 0;
  if (!instruction.getType()->isIntegerTy(64) ||
      !match(&instruction, m_c_DisjointOr(m_Shl(m_ZExt(m_Value(block)), m_ConstantInt(shift)),
                                          m_Value(thread))) ||
      !block->getType()->isIntegerTy(32) || shift >= 32 || isa<Constant>(thread))
    return nullptr;
  return pure(instruction, instruction.getType(),
              "mad.wide.u32 $0, $1, " + std::to_string(1U << shift) + ", $2;", "=l,r,l",
              {block, thread});
}

/// `base + index * size` is one instruction if the index has 32 bits. LLVM does not see that it has
/// when it comes from a load or from another block, and then multiplies in 64 bits.
Value *pinAddress(Instruction &instruction) {
  std::optional<Indexing> indexing = Indexing::of(&instruction);
  Value *index = indexing ? extendedFrom32Bits(indexing->index) : nullptr;
  if (!index || indexing->stride == 1 || indexing->stride > INT32_MAX || !sliceOf(&instruction))
    return nullptr;
  std::string product = isa<SExtInst>(indexing->index) ? "mul.wide.s32" : "mul.wide.u32";
  IRBuilder<> builder(&instruction);
  Value *element = builder.CreatePtrAdd(
      indexing->address->getPointerOperand(),
      pure(instruction, builder.getInt64Ty(),
           product + " $0, $1, " + std::to_string(indexing->stride) + ";", "=l,r", index));
  return indexing->constant == 0
             ? element
             : builder.CreatePtrAdd(element, builder.getInt64(indexing->constant));
}

/// The same for any product of two words.
Value *pinProduct(Instruction &instruction) {
  Value *left = nullptr, *right = nullptr;
  if (!instruction.getType()->isIntegerTy(64) ||
      !match(&instruction, m_Mul(m_ZExt(m_Value(left)), m_ZExt(m_Value(right)))) ||
      !left->getType()->isIntegerTy(32) || !right->getType()->isIntegerTy(32))
    return nullptr;
  return pure(instruction, instruction.getType(), "mul.wide.u32 $0, $1, $2;", "=l,r,r",
              {left, right});
}

/// Knowing that `x as u32` loses nothing, LLVM would make a float of all 64 bits, which is slow.
bool keepConversionNarrow(Instruction &instruction) {
  auto *cut = isa<UIToFPInst, SIToFPInst>(instruction)
                  ? dyn_cast<TruncInst>(instruction.getOperand(0))
                  : nullptr;
  if (cut)
    cut->dropPoisonGeneratingFlags();
  return cut;
}

/// LLVM sets a phi's register before the branch that may lead to it. An early exit with many
/// results, such as the zeros of an array that it leaves unfinished, would cost that on the way
/// past it too. Such exits share a block that sets them, in which one is opaque so that the block
/// stays.
bool pinExitValues(BasicBlock &block) {
  constexpr unsigned leastWords = 4;
  auto constantWords = [](Value *value) -> unsigned {
    return isa<ConstantInt, ConstantFP>(value)
               ? divideCeil(value->getType()->getScalarSizeInBits(), 32)
               : 0;
  };
  std::map<SmallVector<Value *>, SetVector<BasicBlock *>> exits;
  for (BasicBlock *from : predecessors(&block)) {
    SmallVector<Value *> values;
    for (PHINode &phi : block.phis())
      values.push_back(phi.getIncomingValueForBlock(from));
    if (succ_size(from) > 1 && sum_of(map_range(values, constantWords)) >= leastWords)
      exits[values].insert(from);
  }
  bool changed = false;
  for (BasicBlock *from : to_vector(predecessors(&block))) {
    auto group = find_if(
        exits, [&](auto &exit) { return exit.second.size() > 1 && exit.second.front() == from; });
    if (group == exits.end())
      continue;
    BasicBlock *shared = SplitBlockPredecessors(&block, group->second.getArrayRef(), ".exit");
    exits.erase(group);
    for (PHINode &phi : block.phis()) {
      Value *value = phi.getIncomingValueForBlock(shared);
      bool isFloat = value->getType()->isFloatTy();
      if (isa<ConstantInt, ConstantFP>(value) && (isFloat || value->getType()->isIntegerTy(32))) {
        phi.setIncomingValueForBlock(shared,
                                     pure(*shared->getTerminator(), value->getType(),
                                          "mov.b32 $0, $1;", isFloat ? "=f,f" : "=r,r", value));
        break;
      }
    }
    changed = true;
  }
  return changed;
}

/// ptxas moves a read-only load into the branch that uses it, even past a barrier, where it is
/// waited for in full. It cannot move an ordinary load, which one through an opaque address is.
bool pinEarlyLoad(LoadInst &load, ArrayRef<Instruction *> barriers, DominatorTree &dominators) {
  auto *parameter = dyn_cast<Argument>(getUnderlyingObject(load.getPointerOperand()));
  auto separates = [&](Instruction *barrier) {
    return dominators.dominates(&load, barrier) && all_of(load.users(), [&](User *user) {
             return dominators.properlyDominates(barrier->getParent(),
                                                 cast<Instruction>(user)->getParent());
           });
  };
  if (!parameter || !parameter->hasNoAliasAttr() || !parameter->onlyReadsMemory() ||
      none_of(barriers, separates))
    return false;
  IRBuilder<> builder(&load);
  Value *address = builder.CreateAddrSpaceCast(load.getPointerOperand(),
                                               builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_GLOBAL));
  load.setOperand(0, pure(load, address->getType(), "mov.b64 $0, $1;", "=l,l", address));
  return true;
}

} // namespace

bool pinInstructions(Function &function, FunctionAnalysisManager &analyses) {
  SmallVector<Instruction *> barriers;
  for (Instruction &instruction : instructions(function))
    if (calleeName(instruction).starts_with("llvm.nvvm.barrier.cta.sync"))
      barriers.push_back(&instruction);
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  bool changed = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (auto *load = dyn_cast<LoadInst>(&instruction); load && isKernel(function))
      changed |= pinEarlyLoad(*load, barriers, dominators);

    Value *pinned = nullptr;
    for (auto pin : {pinLogic, pinGlobalIndex, pinAddress, pinProduct})
      pinned = pinned ? pinned : pin(instruction);
    changed |= keepConversionNarrow(instruction);
    if (!pinned)
      continue;
    replaceAndErase(instruction, pinned);
    changed = true;
  }
  for (BasicBlock *block : SmallVector<BasicBlock *>(make_pointer_range(function)))
    changed |= pinExitValues(*block);
  // LLVM's branches then lead away to the panics, which is how ptxas tells that they are rare.
  for (BasicBlock *block : SmallVector<BasicBlock *>(make_pointer_range(drop_begin(function)))) {
    if (endsInPanic(block)) {
      block->moveAfter(&function.back());
      changed = true;
    }
  }
  return changed;
}

} // namespace rutile::backend
