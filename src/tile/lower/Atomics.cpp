// Atomic updates: one instruction where the GPU has one, and else a loop around compare-and-swap.

#include "tile/lower/Lowering.h"

using namespace mlir;

namespace rutile::tile {
namespace {

/// The operation and type of the PTX instruction; empty if there is none.
std::string nativeName(AtomicKind kind, Type element, int sm) {
  const unsigned width = bitWidth(element);
  const std::string bits = std::to_string(width);
  if (kind == AtomicKind::Add && isa<FloatType>(element))
    return element.isF32() || element.isF64() ? ".add.f" + bits
           : element.isF16()                  ? ".add.noftz.f16"
           : element.isBF16() && sm >= 90     ? ".add.noftz.bf16"
                                              : "";
  if (width < (kind == AtomicKind::Cas ? 16 : 32))
    return "";
  constexpr std::array names{".add.u", ".and.b", ".or.b",  ".xor.b",  ".max.s",
                             ".min.s", ".max.u", ".min.u", ".exch.b", ".cas.b"};
  return names.at(static_cast<size_t>(kind)) + bits;
}

Reg updated(Builder &b, AtomicKind kind, Type element, Reg old, Reg value, Reg expected) {
  switch (kind) {
  case AtomicKind::Add:
    return element.isInteger()
               ? b.CreateAdd(old, value)
               : narrow(b, b.CreateFAdd(widen(b, old, element), widen(b, value, element)), element);
  case AtomicKind::And:
    return b.CreateAnd(old, value);
  case AtomicKind::Or:
    return b.CreateOr(old, value);
  case AtomicKind::Xor:
    return b.CreateXor(old, value);
  case AtomicKind::Max:
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, old, value);
  case AtomicKind::Min:
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, old, value);
  case AtomicKind::UMax:
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::umax, old, value);
  case AtomicKind::UMin:
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, old, value);
  case AtomicKind::Exchange:
    return value;
  case AtomicKind::Cas:
    return b.choose(b.CreateICmpEQ(old, expected), value, old);
  }
  llvm_unreachable("unknown atomic update");
}

/// A byte is updated within the 16 bits around it, the narrowest that the GPU can swap.
Reg swapLoop(Builder &b, AtomicOp op, const std::string &prefix, Reg address, Reg value,
             Reg expected) {
  llvm::Type *type = value->getType();
  const unsigned bytes = Builder::bytesOf(type);
  llvm::Type *word = b.getIntNTy(8 * std::max(bytes, 2U));
  Reg shift = llvm::Constant::getNullValue(word);
  if (bytes == 1) {
    shift = b.CreateShl(b.CreateAnd(b.CreateTrunc(address, word), 1), 3);
    address = b.CreateAnd(address, ~uint64_t{1});
  }
  const auto part = [&](Reg whole) { return b.reinterpret(b.CreateLShr(whole, shift), type); };
  const Regs last = b.repeat(llvm::Constant::getNullValue(word), [&](Regs &seen) {
    Reg guess = seen.front();
    Reg old = part(guess);
    Reg next = updated(b, op.getKind(), op.getType().getElementType(), old, value, expected);
    Reg change =
        b.CreateShl(b.CreateXor(b.reinterpret(old, word), b.reinterpret(next, word)), shift);
    seen = b.assemble({.text = "atom" + prefix + ".cas.b" +
                               std::to_string(word->getIntegerBitWidth()) + " $0, [$1], $2, $3",
                       .outputs = {llvm::PoisonValue::get(word)},
                       .inputs = {address, guess, b.CreateXor(guess, change)},
                       .touchesMemory = true});
    return b.CreateICmpNE(seen.front(), guess);
  });
  return part(last.front());
}

} // namespace

Regs lowerAtomic(Lowering &l, AtomicOp op) {
  Builder &b = l.b;
  const Layout layout = layoutOf(op.getType());
  const AtomicKind kind = op.getKind();
  const Ordering ordering = std::max(op.getOrdering(), Ordering::Relaxed);
  const std::string prefix = orderingSuffix(ordering, op.getScope()) + ".global";
  const std::string native = nativeName(kind, op.getType().getElementType(), b.sm());
  const bool blind = op->use_empty() && kind != AtomicKind::Exchange && kind != AtomicKind::Cas &&
                     (ordering == Ordering::Relaxed || ordering == Ordering::Release);
  Reg zero = llvm::Constant::getNullValue(l.typeOf(op));
  Reg first = b.isFirst(layout.copies());

  Regs old(layout.registers(), zero);
  for (unsigned i = 0; i < old.size(); ++i) {
    Reg address = l.get(op.getAddresses())[i];
    Reg value = l.get(op.getValue())[i];
    Reg expected = op.getExpected() ? l.get(op.getExpected())[i] : nullptr;
    Reg active = op.getMask() ? b.both(first, l.get(op.getMask())[i]) : first;
    if (native.empty())
      old[i] = b.branch(
          active, [&] { return Regs{swapLoop(b, op, prefix, address, value, expected)}; },
          [&] { return Regs{zero}; })[0];
    else if (blind)
      b.assemble({"red" + prefix + native + " [$0], $1", {}, {address, value}, active, true});
    else if (expected != nullptr)
      old[i] = b.assemble({"atom" + prefix + native + " $0, [$1], $2, $3",
                           {zero},
                           {address, expected, value},
                           active,
                           true})[0];
    else
      old[i] = b.assemble(
          {"atom" + prefix + native + " $0, [$1], $2", {zero}, {address, value}, active, true})[0];
  }
  return old;
}

} // namespace rutile::tile
