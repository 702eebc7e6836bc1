// cvt.
#include "sim/isa/Formats.h"
#include "sim/isa/Lanewise.h"

#include <algorithm>
#include <cmath>

namespace rutile::sim {
namespace {

using enum Type;

u64 clampTo(i128 value, unsigned bits, bool hasSign) {
  i128 most = lowBits(bits - hasSign);
  return u64(std::clamp<i128>(value, hasSign ? -most - 1 : 0, most));
}

u64 integerToInteger(const Instr &in, u64 a, u64, u64, u64) {
  i128 value = valueOf(a, in.sourceType);
  return in.mode & Saturate ? clampTo(value, bitsOf(in.type), isSigned(in.type))
                            : extend(u64(value), in.type);
}

u64 integerToFloat(const Instr &in, u64 a, u64, u64, u64) {
  a = extend(a, in.sourceType);
  // The host converts some integers by a subtraction, which gives -0 when it rounds down.
  if (a == 0)
    return 0;
  bool negative = isSigned(in.sourceType) && i64(a) < 0;
  if (in.type == F64)
    return encodeFloat(negative || i64(a) >= 0 ? double(i64(a)) : 2 * double(i64(a >> 1 | (a & 1))),
                       F64, in.rounding, in.mode);
  // Bits that `double` has no room for are folded into one, so that only one rounding counts.
  u64 magnitude = negative ? -a : a;
  double value = magnitude >> 53 ? 2048 * double(i64(magnitude >> 11 | ((magnitude & 2047) != 0)))
                                 : double(i64(magnitude));
  return encodeFloat(negative ? -value : value, in.type, in.rounding, in.mode);
}

/// In `cvt`, `.ftz` concerns single precision only.
u32 modeFor(const Instr &in, Type type) { return type == F32 ? in.mode : in.mode & ~FlushToZero; }

double sourceValue(const Instr &in, u64 bits) {
  // On the way to half precision, an H100 does not flush.
  return decodeFloat(bits, in.sourceType, in.type == F16 ? 0 : modeFor(in, in.sourceType));
}

u64 floatToInteger(const Instr &in, u64 a, u64, u64, u64) {
  double value = std::nearbyint(sourceValue(in, a));
  unsigned bits = bitsOf(in.type);
  if (std::isnan(value))
    return in.sourceType == F64 || bits == 64 ? extend(u64{1} << (bits - 1), in.type) : 0;
  if (std::abs(value) < 0x1p62)
    return clampTo(i64(value), bits, isSigned(in.type));
  return clampTo(i128(std::clamp(value, -0x1p65, 0x1p65)), bits, isSigned(in.type));
}

u64 floatToWhole(const Instr &in, u64 a, u64, u64, u64) {
  return encodeFloat(std::nearbyint(sourceValue(in, a)), in.type, in.rounding, in.mode);
}

u64 convertFloat(const Instr &in, u64 a) {
  double value = sourceValue(in, a);
  // From double precision, a NaN keeps the top of its payload.
  if (std::isnan(value) && in.sourceType == F64 && in.type != F64 && !(in.mode & Saturate)) {
    u64 single = toBits(float(value));
    return in.type == F32    ? single
           : in.type == BF16 ? single >> 16
                             : (single >> 16 & 0xfc00) | (single >> 13 & 0x3ff);
  }
  // Rounding away is done on the bits, as if a NaN were an infinity.
  if (std::isnan(value) && in.rounding == Rounding::Away)
    return (a & 0xffffe000) - (in.mode & Finite ? 0x2000 : 0);
  return encodeFloat(value, in.type, in.rounding, modeFor(in, in.type));
}

u64 floatToFloat(const Instr &in, u64 a, u64, u64, u64) { return convertFloat(in, a); }

u64 pairToPacked(const Instr &in, u64 high, u64 low, u64, u64) {
  return convertFloat(in, high) << bitsOf(in.type) / 2 | convertFloat(in, low);
}

u64 packedToPacked(const Instr &in, u64 a, u64, u64, u64) {
  return pairToPacked(in, a >> bitsOf(in.sourceType) / 2, a, 0, 0);
}

u64 packIntegers(const Instr &in, u64 a, u64 b, u64 c, u64) {
  unsigned bits = bitsOf(in.type);
  auto narrow = [&](u64 x) {
    return clampTo(i32(x), bits, isSigned(in.type) || in.type == S4) & lowBits(bits);
  };
  return c << 2 * bits | narrow(a) << bits | narrow(b);
}

[[gnu::always_inline]] inline float fromHalf(u16 half) {
  u32 magnitude = u32(half & 0x7fff) << 13;
  // Rebiasing by a product handles subnormals too.
  float value = magnitude >= 0x0f800000  ? as<float>(magnitude | 0x7f800000)
                : magnitude < 0x00800000 ? float(i32(half & 0x3ff)) * 0x1p-24F
                                         : as<float>(magnitude + 0x38000000);
  return canonical(half & 0x8000 ? -value : value);
}

[[gnu::always_inline]] inline u16 toHalf(float value) {
  u32 bits = toBits(value), magnitude = bits & 0x7fffffff;
  // Adding 0.5 leaves a subnormal result in the low bits, rounded by the host.
  u32 subnormal = u32(toBits(as<float>(magnitude) + 0.5F)) - 0x3f000000;
  u32 normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  u32 result = magnitude >= 0x47800000 ? 0x7c00 : magnitude < 0x38800000 ? subnormal : normal;
  return magnitude > 0x7f800000 ? 0x7fff : result | (bits >> 16 & 0x8000);
}

[[gnu::always_inline]] inline u16 toBrain(float value) {
  u32 bits = toBits(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// The conversions of indices, and of data on its way to and from memory.
bool vectorise(Decoder &d) {
  const Instr &in = d.instr;
  if (in.mode != 0 || in.rounding != Rounding::Nearest)
    return false;
  auto is = [&](Type to, Type from) { return in.type == to && in.sourceType == from; };
  bool integers = isInteger(in.type) && isInteger(in.sourceType);
  if (integers && bitsOf(in.type) == 64 && in.sourceType == U32)
    lanewise(d, [](u32 a) { return u64{a}; });
  else if (integers && bitsOf(in.type) == 64 && in.sourceType == S32)
    lanewise(d, [](i32 a) { return i64{a}; });
  else if (integers && bitsOf(in.type) == 32 && in.sourceType == U16)
    lanewise(d, [](u16 a) { return u32{a}; });
  else if (integers && bitsOf(in.type) == 32 && bitsOf(in.sourceType) >= 32)
    lanewise(d, [](u32 a) { return a; });
  else if (is(U16, U32))
    lanewise(d, [](u16 a) { return a; });
  else if (is(F32, S32))
    lanewise(d, [](i32 a) { return float(a); });
  else if (is(F32, F16))
    lanewise(d, [](u16 a) { return fromHalf(a); });
  else if (is(F32, BF16))
    lanewise(d, [](u16 a) { return u32{a} << 16; });
  else if (is(F16, F32))
    lanewise(d, [](float a) { return toHalf(a); });
  else if (is(BF16, F32))
    lanewise(d, [](float a) { return toBrain(a); });
  else if (is(F16x2, F32))
    lanewise(d, [](float high, float low) { return u32{toHalf(high)} << 16 | toHalf(low); });
  else if (is(BF16x2, F32))
    lanewise(d, [](float high, float low) { return u32{toBrain(high)} << 16 | toBrain(low); });
  return in.run;
}

void checkTarget(Decoder &d) {
  const Instr &in = d.instr;
  Type to = elementOf(in.type), from = elementOf(in.sourceType);
  if ((isFloat(to) && bitsOf(to) == 8) || (isFloat(from) && bitsOf(from) == 8))
    d.needs(89, d.program.arch.sm == 89 ? 81 : 78);
  else if ((to == BF16 && from != F32) ||
           (from == BF16 && (to != F32 || (in.mode & FlushToZero))) ||
           (to == TF32 && in.rounding != Rounding::Away))
    d.needs(90, 78);
  else if (to == BF16 || from == BF16 || to == TF32 || isPacked(in.type) || (in.mode & Relu))
    d.needs(80, from == BF16 ? 71 : 70);
  if ((in.mode & Finite) && bitsOf(to) > 8)
    d.needs(0, 81);
}

void decodePack(Decoder &d) {
  d.needs(72, 65);
  d.require("sat");
  d.instr.type = d.type({U16, S16, U8, S8, U4, S4});
  d.type({S32});
  if (bitsOf(d.instr.type) == 16)
    return scalar(d, B32, {B32, B32}, packIntegers);
  scalar(d, d.type({B32}), {B32, B32, B32}, packIntegers);
}

void decodeConvert(Decoder &d) {
  if (d.take("pack"))
    return decodePack(d);
  Instr &in = d.instr;
  Type to = in.type = d.type({U8, U16, U32, U64, S8, S16, S32, S64, F16, F16x2, BF16, BF16x2, TF32,
                              F32, F64, E4M3x2, E5M2x2});
  Type from = in.sourceType =
      isPacked(to) ? d.type({F32, F16x2, E4M3x2, E5M2x2})
                   : d.type({U8, U16, U32, U64, S8, S16, S32, S64, F16, BF16, F32, F64});
  int whole = isFloat(from) ? d.takeOneOf({"rni", "rzi", "rmi", "rpi"}) : -1;
  std::optional<Rounding> rounding = whole >= 0                    ? Rounding(whole)
                                     : to == TF32 && d.take("rna") ? Rounding::Away
                                                                   : d.takeRounding();
  in.rounding = rounding.value_or(Rounding::Nearest);
  for (auto [name, flag] :
       {std::pair{"ftz", FlushToZero}, {"sat", Saturate}, {"relu", Relu}, {"satfinite", Finite}})
    in.mode |= d.take(name) ? flag : 0U;
  if (isInteger(to) ? isFloat(from) && whole < 0
                    : !rounding && (isInteger(from) || bitsOf(to) < bitsOf(from)))
    d.fail("a rounding mode is missing");
  checkTarget(d);

  // A result that is narrower than its register is extended to fill it.
  if (whole < 0 && !(bitsOf(to) < 64 && d.result(0, to).wide()) && vectorise(d))
    return;
  if (isPacked(to))
    return isPacked(from) ? scalar(d, to, {from}, packedToPacked)
                          : scalar(d, to, {from, from}, pairToPacked);
  scalar(d, to, {from},
         isInteger(from) ? (isInteger(to) ? integerToInteger : integerToFloat)
         : isInteger(to) ? floatToInteger
         : whole >= 0    ? floatToWhole
                         : floatToFloat);
}

} // namespace

void addConversions(Opcodes &opcodes) { opcodes["cvt"] = decodeConvert; }

} // namespace rutile::sim
