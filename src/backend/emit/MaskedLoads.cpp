// LLVM's vectoriser makes one load of three neighbouring words by reading a fourth, if they start
// at a multiple of 16 bytes. A GPU does not fault on that, but the word may lie beyond the slice,
// or be another thread's, and the simulator and compute-sanitizer then report a fault in safe code.
// So before instructions are selected, such a load becomes exact ones:
//
//   load <4 x i32>, of which three are used     becomes     load <2 x i32>;  load i32
//
// It stays whole in a thread's own memory, and in a `&[T]` if it cannot pass the end of that.
#include "backend/emit/Machine.h"
#include "backend/indices/Addresses.h"
#include "ir/KernelContract.h"
#include "ir/Rewrite.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace rutile::backend {
namespace {

bool isHarmless(Value *address, uint64_t bytes, bool usesLast) {
  if (isa<AllocaInst>(getUnderlyingObject(address)))
    return true;
  Argument *slice = sliceOf(address);
  return isFrozen(slice) && (usesLast || (elementBytes(*slice) % bytes == 0 &&
                                          slice->getParamAlign().valueOrOne() >= bytes));
}

bool makeExact(IntrinsicInst &load) {
  Value *address = load.getArgOperand(0), *result = load.getArgOperand(2);
  auto *mask = dyn_cast<Constant>(load.getArgOperand(1));
  auto *type = cast<FixedVectorType>(load.getType());
  unsigned lanes = type->getNumElements();
  uint64_t size = load.getDataLayout().getTypeStoreSize(type->getElementType());
  auto isUsed = [&](unsigned lane) { return mask->getAggregateElement(lane)->isOneValue(); };
  if (!mask || isHarmless(address, lanes * size, isUsed(lanes - 1)))
    return false;
  IRBuilder<> builder(&load);
  for (unsigned first = 0, count = 1; first < lanes; first += count) {
    count = 1;
    if (!isUsed(first))
      continue;
    while (first % (2 * count) == 0 && first + 2 * count <= lanes &&
           all_of(seq(first, first + 2 * count), isUsed))
      count *= 2;
    LoadInst *part = builder.CreateAlignedLoad(
        FixedVectorType::get(type->getElementType(), count),
        builder.CreatePtrAdd(address, builder.getInt32(first * size)),
        commonAlignment(load.getParamAlign(0).valueOrOne(), first * size));
    part->copyMetadata(load, {LLVMContext::MD_invariant_load, LLVMContext::MD_dbg});
    for (unsigned lane = 0; lane < count; ++lane)
      result = builder.CreateInsertElement(result, builder.CreateExtractElement(part, lane),
                                           first + lane);
  }
  replaceAndErase(load, result);
  return true;
}

} // namespace

bool makeLoadsExact(Function &function) {
  bool changed = false;
  for (IntrinsicInst *call : instructionsOf<IntrinsicInst>(function))
    changed |= call->getIntrinsicID() == Intrinsic::masked_load && makeExact(*call);
  return changed;
}

} // namespace rutile::backend
