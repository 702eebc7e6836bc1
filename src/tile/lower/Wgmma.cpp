// Matrix products by `wgmma`. All instructions of a product are one piece of assembly, so that LLVM
// cannot put anything that touches their registers between them.

#include "tile/analysis/Flow.h"
#include "tile/analysis/Tma.h"
#include "tile/dialect/Products.h"
#include "tile/lower/Lowering.h"

using namespace mlir;

namespace rutile::tile {
namespace {

/// One instruction covers so many bytes of K.
constexpr unsigned stepBytes = 32;
/// The tensor cores sum 8-bit floats in about 14 bits, so only so many steps go into one such sum.
constexpr unsigned coarseSteps = 4;

/// Whether each element of `tile` depends on that of a product.
bool followsProduct(Value tile, DenseSet<Value> &seen) {
  Operation *op = tile.getDefiningOp();
  if (op == nullptr || !holdsTile(tile) || !seen.insert(tile).second)
    return false;
  const auto follows = [&](Value value) { return followsProduct(value, seen); };
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return follows(branch.thenYield().getOperand(cast<OpResult>(tile).getResultNumber()));
  return isa<WgmmaWaitOp, WgmmaOp>(op) ||
         (isElementwise(op) && llvm::any_of(op->getOperands(), follows));
}

/// Whether the instruction that rounds a left operand writes its registers anew for each `user`,
/// after the wait for the product before.
bool isWrittenAnew(Value operand, Operation *user) {
  if (!operand.hasOneUse() || operand.getParentBlock() != user->getBlock())
    return false;
  if (auto rounding = operand.getDefiningOp<ConvertOp>()) {
    DenseSet<Value> seen;
    return elementBytes(operand) == 2 && tileOf(rounding.getSource()).getElementType().isF32() &&
           rounding.getRounding() == Rounding::NearestEven && followsProduct(operand, seen);
  }
  auto loop =
      dyn_cast<scf::ForOp>(isa<OpResult>(operand) ? operand.getDefiningOp() : user->getParentOp());
  if (!loop)
    return false;
  bool anew = true;
  forEachFlow(loop, [&](OpOperand &from, Value to) {
    anew &= to != operand ||
            (from.get().getDefiningOp<ConvertOp>() && isWrittenAnew(from.get(), from.getOwner()));
  });
  return anew;
}

/// Operand 0 (a) or 1 (b).
class Operand {
public:
  Operand(Lowering &l, WgmmaOp op, unsigned which)
      : b(l.b), swizzle(which == 0 ? op.getASwizzleAttr() : op.getBSwizzle()),
        tile(swizzle ? swizzle.getTile() : tileOf(op.getA().front())), bits(tile.getShape()),
        index(operandIndex(op.getType().getShape(), tile.getShape(), which)),
        bytes(byteWidth(tile.getElementType())) {
    const Bits depth = bits.depth(which);
    steps = LinearMap(ArrayRef(depth).drop_front(llvm::Log2_32(stepBytes / bytes)));
    if (!swizzle) {
      values = l.get(op.getA().front());
      // Before CUDA 13.3, ptxas takes a product's registers for others once it has finished, even
      // if they are still needed, and drops copies that would protect them. It cannot drop this
      // one.
      if (!isWrittenAnew(op.getA().front(), op))
        unknownZero =
            b.assemble(
                 {.text = "{ .reg .b32 bytes; mov.u32 bytes, %dynamic_smem_size; "
                          "shr.u32 bytes, bytes, 30; mov.u32 $0, %clock; and.b32 $0, $0, bytes; }",
                  .outputs = {llvm::PoisonValue::get(b.getInt32Ty())},
                  .touchesMemory = true})
                .front();
      return;
    }
    form = *Descriptor::of(swizzle, which);
    Reg address = which == 0 ? tileAddress(l, op.getA().front(), op.getA().back(), swizzle)
                             : tileAddress(l, op.getB(), op.getBStage(), swizzle);
    // The four warps of a group share one descriptor.
    const Layout sums = layoutOf(op.getType());
    Bits groups{0, 0};
    for (const uint32_t bit : sums.warps().drop_front(2))
      groups.push_back(plainPlace(swizzle)(index(bit)) * bytes);
    address = b.CreateAdd(address, b.ofWarp(LinearMap(groups)));
    // A descriptor has the low 18 bits of the address, and counts chunks.
    start = b.CreateLShr(b.CreateAnd(address, lowMask(18)), llvm::Log2_32(chunkBytes));
  }

  /// What step `k` takes for the sums from `element` on: a descriptor, or four registers.
  Regs at(uint32_t element, unsigned k) const {
    const uint32_t first = index(element) | steps(k);
    if (swizzle) {
      // The fields of a descriptor: the start from bit 0, the two strides from bits 16 and 32, and
      // from bit 62 the swizzle, which is 1, 2 or 3 for rows of 128, 64 or 32 bytes.
      const uint32_t chunk = plainPlace(swizzle)(first) * bytes / chunkBytes;
      const uint32_t leading = form.leading / chunkBytes;
      const uint64_t stride = form.stride / chunkBytes;
      const uint64_t mode = llvm::Log2_32(256 / swizzle.getWidth());
      Reg low = b.plus(start, chunk + (leading << 16));
      return {b.CreateOr(b.CreateZExt(low, b.getInt64Ty()), (stride << 32) | (mode << 62))};
    }
    // Four words: two rows that are eight apart, in two groups of four words along K.
    const unsigned word = llvm::Log2_32(4 / bytes);
    Bits covered = bitsOf(lowMask(word));
    covered.append({bits.row(3), bits.column(word + 2)});
    Regs words = b.pack(pick(values, registersOf(layoutOf(tile), first, covered)));
    for (Reg &each : words)
      if (unknownZero != nullptr)
        each = b.CreateXor(each, unknownZero);
    return words;
  }

  Builder &b;
  const TmaSwizzleAttr swizzle; ///< Null for registers.
  const RankedTensorType tile;
  const MatrixBits bits;
  const LinearMap index;
  const unsigned bytes;
  LinearMap steps;
  Descriptor form;
  Reg start = nullptr;
  Regs values;
  Reg unknownZero = nullptr;
};

class Product {
public:
  Product(Lowering &l, WgmmaOp op)
      : b(l.b), op(op), left(l, op, 0), right(l, op, 1), layout(layoutOf(op.getType())),
        held(op.getType().getElementType()), sum(held) {
    const Type input = right.tile.getElementType();
    coarse = isa<FloatType>(input) && bitWidth(input) == 8;
    if (isSynchronous(op))
      sum = Float32Type::get(op.getContext());
    // An instruction's sums must fit in the registers that a thread starts with, and coarse sums
    // need room beside the exact ones.
    const bool narrow = coarse || layout.warps().size() > 3;
    const MatrixBits c(op.getType().getShape());
    covered = {c.column(0), c.row(3)};
    const unsigned mostColumnBits = narrow ? 7 : 8; // N is at most 128 or 256.
    for (unsigned i = 3; i < mostColumnBits && (c.column(i) & layout.registerMask()) != 0; ++i)
      covered.push_back(c.column(i));

    opcode = "wgmma.mma_async.sync.aligned.m64n" + std::to_string(2 << covered.size()) + "k" +
             std::to_string(stepBytes / right.bytes) + typeSuffix(sum) +
             typeSuffix(left.tile.getElementType(), op.getIsUnsigned()) +
             typeSuffix(input, op.getIsUnsigned());
    // Floats take a scale for each operand, and 16-bit ones in shared memory a flag to transpose.
    options = sum.isInteger() ? "" : ", 1, 1";
    for (const Operand *operand : {&left, &right})
      if (operand->swizzle && operand->bytes == 2)
        options += operand->form.transposed ? ", 1" : ", 0";
  }

  Regs run(const Regs &before) {
    Regs sums = convertAll(b, before, {held, sum});
    const SmallVector<uint32_t> parts = groupsOf(layout, maskOf(covered));
    const unsigned steps = 1U << right.steps.inputs();
    if (!coarse)
      start(sums, parts, 0, steps, isSynchronous(op));
    for (unsigned k = 0; coarse && k < steps; k += coarseSteps) {
      for (const uint32_t part : parts) {
        Regs more(sums.size(), llvm::ConstantFP::getZero(b.getFloatTy()));
        start(more, part, k, std::min(steps, k + coarseSteps), /*wait=*/true);
        for (const unsigned i : registersOf(layout, part, covered))
          sums[i] = b.CreateFAdd(sums[i], more[i]);
      }
    }
    return convertAll(b, sums, {sum, held});
  }

  Regs fragments; ///< The registers of the left operand, if it is not in shared memory.

private:
  /// Adds some steps along K to some parts of `sums`, and with `wait` finishes them.
  void start(Regs &sums, ArrayRef<uint32_t> parts, unsigned from, unsigned to, bool wait) {
    SmallVector<unsigned> registers;
    for (const uint32_t part : parts)
      registers.append(registersOf(layout, part, covered));
    Builder::Assembly assembly{"{ wgmma.fence.sync.aligned;", pick(sums, registers)};
    assembly.touchesMemory = assembly.convergent = true;
    Regs &outputs = assembly.outputs;
    const bool fresh = llvm::all_of(outputs, [](Reg value) {
      return isa<llvm::Constant>(value) && cast<llvm::Constant>(value)->isNullValue();
    });
    if (sum.isF16())
      outputs = b.pack(outputs);
    if (fresh)
      llvm::fill(outputs, llvm::PoisonValue::get(outputs.front()->getType()));

    const unsigned count = outputs.size() / parts.size();
    for (unsigned k = from; k < to; ++k) {
      for (const auto [index, part] : llvm::enumerate(parts)) {
        assembly.text += "\n\t" + opcode + " " + Builder::operands(index * count, count);
        for (const Regs &inputs : {left.at(part, k), right.at(part, k)}) {
          assembly.text +=
              ", " + Builder::operands(outputs.size() + assembly.inputs.size(), inputs.size());
          assembly.inputs.append(inputs);
          if (inputs.size() > 1)
            fragments.append(inputs);
        }
        assembly.text += (fresh && k == from ? ", 0" : ", 1") + options + ";";
      }
    }
    assembly.text += "\n\twgmma.commit_group.sync.aligned;";
    assembly.text += wait ? " wgmma.wait_group.sync.aligned 0; }" : " }";
    const Regs after = b.assemble(std::move(assembly));
    for (const auto [index, value] :
         llvm::zip_equal(registers, sum.isF16() ? b.unpack(after, b.getInt16Ty()) : after))
      sums[index] = value;
  }

  Builder &b;
  WgmmaOp op;
  const Operand left, right;
  const Layout layout;
  const Type held; ///< The type of the accumulator.
  Type sum;        ///< The type of the instruction's sums.
  bool coarse = false;
  Bits covered; ///< The bits of the sums' index that count one instruction's registers.
  std::string opcode, options;
};

} // namespace

Regs WgmmaOp::lower(Lowering &l) {
  Product product(l, *this);
  Regs sums = product.run(l.get(getAcc()));
  l.inUse[*this] = product.fragments;
  return sums;
}

void WgmmaWaitOp::lower(Lowering &l) {
  // The sums pass through the wait, so that nothing reads them before it. The operands go into it,
  // so that nothing takes over their registers.
  Regs operands;
  for (const Value started : getStarted())
    operands.append(l.inUse.lookup(started));
  // ptxas would wait first, to have the operands' registers for the arithmetic that is meant to run
  // beside the product. With more than two warpgroups, the others fill that time.
  const std::string wait = "wgmma.wait_group.sync.aligned " + std::to_string(getPending());
  const bool overlaps = getPending() == 0 && !operands.empty() && warpsOf(*this) <= 8;
  assign(l, getResults(),
         l.b.assemble({.text = overlaps ? pinnedInPlace(wait) : wait,
                       .outputs = flatten(l, getStarted()),
                       .inputs = operands,
                       .touchesMemory = true,
                       .convergent = true}));
}

} // namespace rutile::tile
