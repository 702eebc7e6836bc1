#include "tile/analysis/Scratch.h"

#include "tile/analysis/Access.h"
#include "tile/analysis/Products.h"

#include <bit>

using namespace mlir;

namespace rutile::tile {
namespace {

unsigned transferBytes(Value tile, uint32_t dropped = 0) {
  return std::clamp(elementBytes(tile) << (indexBits(tile) - std::popcount(dropped)), 16U,
                    transferLimit);
}

} // namespace

unsigned sharedLimit(int sm) {
  const unsigned kib = sm < 75                ? 96
                       : sm == 75             ? 64
                       : sm == 80 || sm == 87 ? 163
                       : sm >= 90 && sm < 120 ? 227
                                              : 99;
  return kib * 1024;
}

unsigned tileBytes(Value tile) { return std::max(elementBytes(tile) << indexBits(tile), 16U); }

bool sharesResult(Operation *op) {
  const std::optional<Access> access = Access::of(op);
  return access && access->ordering != Ordering::Weak && !op->use_empty() &&
         layoutOf(access->tile).copies() != 0;
}

unsigned scratchBytes(Operation *op, int sm) {
  if (isa<RelayoutOp>(op) || sharesResult(op))
    return transferBytes(op->getResult(0));
  if (isa<ReduceOp, ScanOp>(op)) {
    const Value source = op->getOperand(0);
    const uint32_t axis = axisMask(tileOf(source).getShape(), numberOf(op, "axis"));
    const uint32_t warps = axis & maskOf(layoutOf(source).warps());
    // By the time warps meet, a reduction is done with all other bits, a scan with the lower ones.
    const uint32_t done = isa<ReduceOp>(op) ? ~warps : (warps & -warps) - 1;
    return warps == 0 ? 0 : transferBytes(source, axis & done);
  }
  if (auto mma = dyn_cast<MmaOp>(op))
    return usesTensorCores(mma, sm) ? 0 : tileBytes(mma.getA()) + tileBytes(mma.getB());
  unsigned bytes = 0;
  if (isa<PrintOp>(op))
    for (const Value value : op->getOperands())
      bytes += indexBits(value) > 0 ? tileBytes(value) : 0;
  return bytes;
}

unsigned sharedBytes(Operation *op, int sm) {
  auto buffer = dyn_cast<BufferOp>(op);
  return buffer ? buffer.getType().getStages() * buffer.getType().getStageBytes()
                : scratchBytes(op, sm);
}

} // namespace rutile::tile
