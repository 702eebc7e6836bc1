// Rust moves a struct or an array with `memcpy`, which LLVM's back end splits into 8-byte pieces
// that bypass the read-only cache. Small copies of a constant size become loads and stores as wide
// as their alignment:
//
//   memcpy(to, from, 32), aligned to 16     becomes     two loads and two stores of <4 x i32>
//
// From 128 bytes on, or with a length that is no constant, the back end would go byte by byte. Such
// a copy or `memset` becomes a loop over wide pieces, and one over the elements that are left.
//
// It is sound because each access states the alignment that its own side has. The two sides may
// overlap, since all loads of a piece come before its stores, and a `memmove` starts at the end
// that it will not overwrite.
#include "backend/Passes.h"
#include "ir/Rewrite.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace rutile::backend {
namespace {

constexpr uint64_t maxPieces = 16, leastByBytes = 128;

bool expand(MemTransferInst &copy) {
  auto *length = dyn_cast<ConstantInt>(copy.getLength());
  if (!length || length->isZero() || copy.isVolatile())
    return false;
  uint64_t bytes = length->getZExtValue();
  Align from = copy.getSourceAlign().valueOrOne(), to = copy.getDestAlign().valueOrOne();
  // The back end splits the accesses of a side that is less aligned.
  uint64_t width = MinAlign(bytes, std::min<uint64_t>(std::max(from, to).value(), widestAccess));
  if (std::min(from, to) < 4 || width < 4 || bytes / width > maxPieces)
    return false;

  IRBuilder<> builder(&copy);
  Type *type = builder.getInt32Ty();
  if (width > 4)
    type = FixedVectorType::get(type, width / 4);
  auto at = [&](Value *base, uint64_t offset) {
    return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), base, offset);
  };
  SmallVector<Value *> pieces;
  for (uint64_t offset = 0; offset < bytes; offset += width)
    pieces.push_back(builder.CreateAlignedLoad(type, at(copy.getRawSource(), offset),
                                               commonAlignment(from, offset)));
  for (auto [index, piece] : enumerate(pieces))
    builder.CreateAlignedStore(piece, at(copy.getRawDest(), index * width),
                               commonAlignment(to, index * width));
  copy.eraseFromParent();
  return true;
}

/// Copies or sets `count` pieces of `bytes` each, from byte `start` on.
void movePieces(MemIntrinsic &whole, Value *start, Value *count, uint64_t bytes) {
  IRBuilder<> builder(&whole);
  Value *piece = ConstantInt::get(count->getType(), 0);
  if (count == piece)
    return;
  if (auto *fixed = dyn_cast<ConstantInt>(count); !fixed || !fixed->isOne()) {
    Instruction *place =
        SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), whole.getIterator(), false);
    auto [body, counter] = SplitBlockAndInsertSimpleForLoop(count, place->getIterator());
    builder.SetInsertPoint(body);
    piece = counter;
  }
  auto *copy = dyn_cast<MemTransferInst>(&whole);
  Value *size = ConstantInt::get(count->getType(), bytes);
  Value *offset = builder.CreateAdd(start, builder.CreateMul(piece, size));
  if (isa<MemMoveInst>(whole)) {
    Value *length = builder.CreateZExtOrTrunc(whole.getLength(), count->getType());
    offset =
        builder.CreateSelect(builder.CreateICmpULT(copy->getRawSource(), whole.getRawDest()),
                             builder.CreateSub(length, builder.CreateAdd(offset, size)), offset);
  }
  offset = builder.CreateZExt(offset, builder.getInt64Ty());
  auto aligned = [&](MaybeAlign side) { return commonAlignment(side.valueOrOne(), bytes); };
  Type *type = bytes < 4 ? static_cast<Type *>(builder.getIntNTy(8 * bytes))
                         : FixedVectorType::get(builder.getInt32Ty(), bytes / 4);
  Value *value =
      copy ? builder.CreateAlignedLoad(type, builder.CreatePtrAdd(copy->getRawSource(), offset),
                                       aligned(copy->getSourceAlign()))
           : builder.CreateBitCast(
                 builder.CreateVectorSplat(bytes, cast<MemSetInst>(whole).getValue()), type);
  StoreInst *store = builder.CreateAlignedStore(
      value, builder.CreatePtrAdd(whole.getRawDest(), offset), aligned(whole.getDestAlign()));
  // So that no remark blames this loop's index, which the user did not write.
  store->addAnnotationMetadata("piece");
  if (copy)
    cast<LoadInst>(value)->addAnnotationMetadata("piece");
}

bool expandLong(MemIntrinsic &whole) {
  const DataLayout &layout = whole.getDataLayout();
  KnownBits known = computeKnownBits(whole.getLength(), layout);
  auto *copy = dyn_cast<MemTransferInst>(&whole);
  if ((known.isConstant() && known.getConstant().ult(leastByBytes)) || whole.isVolatile() ||
      (copy && copy->getRawSource()->getType() != whole.getRawDest()->getType()))
    return false;
  auto best = [&](Value *address, MaybeAlign stated) {
    return std::max(getOrEnforceKnownAlignment(address, Align(widestAccess), layout),
                    stated.valueOrOne());
  };
  whole.setDestAlignment(best(whole.getRawDest(), whole.getDestAlign()));
  if (copy)
    copy->setSourceAlignment(best(copy->getRawSource(), copy->getSourceAlign()));

  IRBuilder<> builder(&whole);
  Value *length = whole.getLength();
  if (known.countMaxActiveBits() < 32)
    length = builder.CreateTrunc(length, builder.getInt32Ty());
  uint64_t element = uint64_t(1) << std::min(known.countMinTrailingZeros(), 4U);
  // Counted from the end, a wider piece than the length's own unit would not be aligned.
  uint64_t wide = isa<MemMoveInst>(whole) ? element
                  : known.isConstant()    ? 4 * widestAccess
                                          : widestAccess;
  Value *pieces = builder.CreateLShr(length, Log2_64(wide));
  Value *done = builder.CreateShl(pieces, Log2_64(wide));
  Value *rest = builder.CreateLShr(builder.CreateAnd(length, wide - 1), Log2_64(element));
  movePieces(whole, ConstantInt::get(length->getType(), 0), pieces, wide);
  if (element < wide)
    movePieces(whole, done, rest, element);
  whole.eraseFromParent();
  return true;
}

} // namespace

bool expandCopies(Function &function, FunctionAnalysisManager &) {
  bool changed = false;
  for (MemIntrinsic *whole : instructionsOf<MemIntrinsic>(function)) {
    auto *copy = dyn_cast<MemTransferInst>(whole);
    changed |= (copy && expand(*copy)) || expandLong(*whole);
  }
  return changed;
}

} // namespace rutile::backend
