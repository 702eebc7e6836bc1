// Atomic updates: one instruction each, but for adding `bf16` before sm_90.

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
  constexpr std::array names{".add.u", ".and.b", ".or.b",  ".xor.b",  ".max.s",
                             ".min.s", ".max.u", ".min.u", ".exch.b", ".cas.b"};
  return names.at(static_cast<size_t>(kind)) + bits;
}

/// Adds a 16-bit float. The first guess at the old value is zero.
Reg addBySwapping(Builder &b, Type element, const std::string &prefix, Reg address, Reg value) {
  const Regs last = b.repeat(b.getInt16(0), [&](Regs &seen) {
    Reg guess = seen.front();
    Reg old = widen(b, guess, element);
    Reg sum = narrow(b, b.CreateFAdd(old, widen(b, value, element)), element);
    seen = b.assemble({.text = "atom" + prefix + ".cas.b16 $0, [$1], $2, $3",
                       .outputs = {llvm::PoisonValue::get(b.getInt16Ty())},
                       .inputs = {address, guess, sum},
                       .touchesMemory = true});
    return b.CreateICmpNE(seen.front(), guess);
  });
  return last.front();
}

} // namespace

Regs lowerAtomic(Lowering &l, AtomicOp op) {
  Builder &b = l.b;
  const Layout layout = layoutOf(op.getType());
  const AtomicKind kind = op.getKind();
  const Ordering ordering = std::max(op.getOrdering(), Ordering::Relaxed);
  const std::string prefix = orderingSuffix(ordering, op.getScope()) + ".global";
  const Type element = op.getType().getElementType();
  const std::string native = nativeName(kind, element, b.sm());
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
          active, [&] { return Regs{addBySwapping(b, element, prefix, address, value)}; },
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
