// The functions that hot loops use, from the GPU's approximate instructions. They need no library.

#include "tile/lower/Numbers.h"

#include <numbers>

namespace rutile::tile {
namespace {

Reg real(Builder &b, double value) { return llvm::ConstantFP::get(b.getFloatTy(), value); }

Reg polynomial(Builder &b, Reg x, llvm::ArrayRef<double> highestFirst) {
  Reg sum = real(b, highestFirst.front());
  for (const double coefficient : highestFirst.drop_front())
    sum = b.CreateFMA(sum, x, real(b, coefficient));
  return sum;
}

Reg approximate(Builder &b, llvm::StringRef opcode, Reg x) {
  return b.instruction(opcode + ".approx.ftz.f32", b.getFloatTy(), x);
}

} // namespace

Reg exponential(Builder &b, Reg x) {
  // e^x = 2^n * 2^(x log2(e) - n). Adding a large number rounds n, and leaves its biased value in
  // the low bits. Saturation keeps n from -126 to 127, and whatever lies beyond goes to the other
  // factor.
  const auto high = static_cast<float>(std::numbers::log2e);
  const double magic = 0x1.8p23 + 127;
  Reg fraction = b.instruction("fma.rn.sat.f32", x->getType(),
                               {x, real(b, high / 253.0), real(b, 126 / 253.0)});
  Reg biased = b.CreateFMA(fraction, real(b, 253), real(b, magic - 126));
  Reg rest = b.CreateFMA(x, real(b, high), b.CreateFSub(real(b, magic), biased));
  rest = b.CreateFMA(x, real(b, std::numbers::log2e - high), rest);
  Reg power =
      b.CreateBitCast(b.CreateShl(b.CreateBitCast(biased, b.getInt32Ty()), 23), x->getType());
  return b.CreateFMul(approximate(b, "ex2", rest), power);
}

Reg logarithm(Builder &b, Reg x, bool base2) {
  // x = 2^n * m with m within a factor of sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
  // The instruction alone is too coarse near 1; it serves where x is no positive normal number.
  Reg bits = b.CreateBitCast(x, b.getInt32Ty());
  Reg n = b.CreateAShr(b.plus(bits, -0x3f3504f3), 23);
  Reg m = b.CreateBitCast(b.CreateSub(bits, b.CreateShl(n, 23)), x->getType());
  Reg s =
      b.CreateFMul(b.CreateFSub(m, real(b, 1)), approximate(b, "rcp", b.CreateFAdd(m, real(b, 1))));
  const double k = base2 ? 2 * std::numbers::log2e : 2;
  Reg series = polynomial(b, b.CreateFMul(s, s), {k / 9, k / 7, k / 5, k / 3, k});
  Reg unit = real(b, base2 ? 1 : std::numbers::ln2);
  Reg result = b.CreateFMA(b.CreateSIToFP(n, x->getType()), unit, b.CreateFMul(series, s));
  Reg normal = b.CreateICmpULT(b.plus(bits, -0x00800000), b.getInt32(0x7f000000));
  return b.choose(normal, result,
                  b.CreateFMul(b.instruction("lg2.approx.f32", x->getType(), x), unit));
}

Reg hyperbolicTangent(Builder &b, Reg x) {
  Reg size = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  Reg growth = approximate(b, "ex2", b.CreateFMul(size, real(b, 2 * std::numbers::log2e)));
  Reg far =
      b.CreateFMA(approximate(b, "rcp", b.CreateFAdd(growth, real(b, 1))), real(b, -2), real(b, 1));
  // Near zero that difference cancels, and the Taylor series takes over.
  Reg series = polynomial(
      b, b.CreateFMul(x, x),
      {21844.0 / 6081075, -1382.0 / 155925, 62.0 / 2835, -17.0 / 315, 2.0 / 15, -1.0 / 3, 1});
  return b.choose(b.CreateFCmpOLT(size, real(b, 0.45)), b.CreateFMul(x, series),
                  b.CreateCopySign(far, x));
}

} // namespace rutile::tile
