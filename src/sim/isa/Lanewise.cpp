#include "sim/isa/Lanewise.h"

#include <cfenv>
#include <cstdlib>

namespace rutile::sim {

bool hostHasAvx2() {
#ifdef __x86_64__
  // The variable lets the tests run the baseline code on any machine.
  static const bool has = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                          __builtin_cpu_supports("bmi2") && !std::getenv("RUTILE_SIM_NO_AVX2");
  return has;
#else
  return false;
#endif
}

void bindOperands(Decoder &d, Type result, std::span<const Type> sources) {
  for (size_t i = 1; i <= sources.size(); ++i) {
    if (sources[i - 1] == Type::Predicate)
      d.instr.pred[1] = d.predSource(d.operand(i));
    else
      d.instr.op[i] = d.source(i, sources[i - 1]);
  }
  if (result == Type::Predicate)
    d.instr.pred[0] = d.predResult(d.operand(0));
  else
    d.instr.op[0] = d.result(0, result);
}

void runScalar(Warp &warp, const Instr &instr, Mask lanes) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
  int mode = modes[size_t(instr.rounding)];
  if (mode != FE_TONEAREST)
    std::fesetround(mode);
  for (unsigned lane : LanesOf{lanes}) {
    auto source = [&](size_t i) { return warp.read(instr.op[i], lane); };
    warp.write(instr.op[0], lane, instr.scalar(instr, source(1), source(2), source(3), source(4)));
  }
  if (mode != FE_TONEAREST)
    std::fesetround(FE_TONEAREST);
}

void scalar(Decoder &d, Type result, Types sources, Scalar function) {
  bindOperands(d, result, sources);
  d.instr.run = runScalar;
  d.instr.scalar = function;
}

void ignore(Warp &, const Instr &, Mask) {}

} // namespace rutile::sim
