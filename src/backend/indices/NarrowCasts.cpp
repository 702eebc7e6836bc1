// `x as usize`, of a float, is a slow conversion and four instructions for NaN and the ends, and
// makes all that follows 64 bits wide. `x as u32` is one instruction, and is the same number up to
// 2^32 - 1. So it takes the other's place if no use can tell the two apart:
//
//   if x as usize < 1024 { a[x as usize] }     becomes     if x as u32 < 1024 { a[x as u32] }
//
// That is a use at which the number is known to fit, or a comparison with a number that is smaller
// than 2^32 - 1, or the lesser of it and such a number. A panic that prints the wide number
// converts it for itself.
#include "backend/Passes.h"
#include "ir/Rewrite.h"
#include "panic/Panic.h"

#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace rutile::backend {
namespace {

bool takesNarrow(Use &use, LazyValueInfo &ranges) {
  auto isSmall = [&](Use &operand) {
    return ranges.getConstantRangeAtUse(operand, false).getUnsignedMax().ult(UINT32_MAX);
  };
  User *user = use.getUser();
  auto *compare = dyn_cast<ICmpInst>(user);
  bool onlyOrders =
      (compare && !compare->isSigned()) || match(user, m_Intrinsic<Intrinsic::umin>());
  return isSmall(use) || (onlyOrders && isSmall(user->getOperandUse(1 - use.getOperandNo())));
}

} // namespace

bool narrowCasts(Function &function, FunctionAnalysisManager &analyses) {
  auto &ranges = analyses.getResult<LazyValueAnalysis>(function);
  // All questions come before any change.
  SmallVector<std::pair<IntrinsicInst *, SmallVector<Use *>>> casts;
  for (IntrinsicInst *wide : instructionsOf<IntrinsicInst>(function)) {
    if (wide->getIntrinsicID() != Intrinsic::fptoui_sat || !wide->getType()->isIntegerTy(64))
      continue;
    SmallVector<Use *> cold;
    if (all_of(wide->uses(), [&](Use &use) {
          auto *user = cast<Instruction>(use.getUser());
          if (isa<PHINode>(user) || !onlyPanics(user->getParent()))
            return takesNarrow(use, ranges);
          cold.push_back(&use);
          return true;
        }))
      casts.emplace_back(wide, cold);
  }
  for (auto &[wide, cold] : casts) {
    if (cold.size() == wide->getNumUses())
      continue;
    for (Use *use : cold)
      *use = IRBuilder<>(cast<Instruction>(use->getUser())).Insert(wide->clone());
    IRBuilder<> builder(wide);
    Value *narrow =
        builder.CreateIntrinsic(builder.getInt32Ty(), Intrinsic::fptoui_sat, wide->getOperand(0));
    replaceAndErase(*wide, builder.CreateZExt(narrow, wide->getType()));
  }
  return !casts.empty();
}

} // namespace rutile::backend
