// The rows of a matrix are a fixed distance apart. Worked out from the address before it, an
// address is one instruction; from its 64-bit index, it is four. This stands in for LLVM's
// straight-line strength reduction, which is off, and touches only addresses that are accessed.
#include "backend/Passes.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

using namespace llvm;

namespace rutile::backend {
namespace {

/// How many earlier accesses of a block are tried.
constexpr size_t window = 16;

/// `distance` as a value, if it is a positive constant times a 32-bit value.
Value *rowDistance(const SCEV *distance, Instruction &access, DominatorTree &dominators) {
  auto *product = dyn_cast<SCEVMulExpr>(distance);
  if (!product || product->getNumOperands() != 2)
    return nullptr;
  auto *scale = dyn_cast<SCEVConstant>(product->getOperand(0));
  auto *widened = dyn_cast<SCEVZeroExtendExpr>(product->getOperand(1));
  auto *width = widened ? dyn_cast<SCEVUnknown>(widened->getOperand()) : nullptr;
  if (!scale || !scale->getAPInt().isIntN(31) || !width ||
      !dominators.dominates(width->getValue(), &access))
    return nullptr;
  IRBuilder<> builder(&access);
  return builder.CreateMul(builder.CreateZExt(width->getValue(), distance->getType()),
                           scale->getValue());
}

} // namespace

bool shareAddresses(Function &function, FunctionAnalysisManager &analyses) {
  auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  bool changed = false;
  for (BasicBlock &block : function) {
    SmallVector<std::pair<Value *, const SCEV *>> earlier;
    for (Instruction &access : block) {
      auto *address = dyn_cast_or_null<GetElementPtrInst>(getLoadStorePointerOperand(&access));
      if (!address)
        continue;
      const SCEV *own = evolution.getSCEV(address);
      Value *used = address;
      auto recent = ArrayRef(earlier).take_back(window);
      auto distanceFrom = [&](const auto &other) {
        return other.first->getType() == address->getType()
                   ? evolution.getMinusSCEV(own, other.second)
                   : evolution.getCouldNotCompute();
      };
      // A constant distance is free already.
      if (none_of(recent,
                  [&](const auto &other) { return isa<SCEVConstant>(distanceFrom(other)); })) {
        for (const auto &other : recent) {
          if (Value *distance = rowDistance(distanceFrom(other), access, dominators)) {
            used = IRBuilder<>(&access).CreatePtrAdd(other.first, distance);
            access.setOperand(isa<StoreInst>(access) ? 1 : 0, used);
            changed = true;
            break;
          }
        }
      }
      earlier.emplace_back(used, own);
    }
  }
  return changed;
}

} // namespace rutile::backend
