// wgmma. Each warp of the group computes its own 16 rows, at once; to the race checker, its reads
// of shared memory last until it waits for them.
#include "sim/TensorMap.h"
#include "sim/check/Checker.h"
#include "sim/exec/Block.h"
#include "sim/isa/Formats.h"
#include "sim/isa/Lanewise.h"
#include "sim/isa/TensorCore.h"

namespace rutile::sim {
namespace {

using enum Type;

constexpr unsigned rowsPerWarp = 16, depthBytes = 32;

/// The rest of a `wgmma`, kept in `target`.
struct Form {
  Type typeOfB;
  bool aInRegisters, transposeA, transposeB;
};

/// A matrix descriptor.
struct Layout {
  explicit Layout(u64 bits)
      : start(field(bits, 0)), leading(field(bits, 16)), stride(field(bits, 32)),
        baseLine(bits >> 49 & 7), swizzleBytes(bits >> 62 ? 256 >> (bits >> 62) : 0) {}
  static u32 field(u64 bits, unsigned position) { return (bits >> position & 0x3fff) << 4; }

  /// The address of 16 bytes: the `chunk`th of `line`, where lines run along the major dimension.
  u32 address(unsigned line, unsigned chunk, bool transposed) const {
    unsigned width = std::max(swizzleBytes, 16U), perLine = width / 16;
    bool exchanged = transposed && swizzleBytes == 0;
    u32 linear = start + line / 8 * (exchanged ? leading : stride) + line % 8 * width +
                 chunk / perLine * (exchanged ? stride : leading) + chunk % perLine * 16;
    return swizzle(linear - 128 * baseLine, swizzleBytes) + 128 * baseLine;
  }

  u32 start, leading, stride, baseLine, swizzleBytes;
};

Matrix readShared(Warp &warp, const Instr &in, Ref descriptor, Type type, unsigned firstRow,
                  unsigned rows, bool transposed, std::vector<Place> &read) {
  Layout layout(warp.read(descriptor, *LanesOf{warp.live}));
  unsigned size = bytesOf(type), perChunk = 16 / size;
  Matrix matrix(type, rows, depthBytes / size);
  unsigned lines = transposed ? matrix.columns : rows,
           chunks = (transposed ? rows : matrix.columns) / perChunk;
  for (unsigned line = 0; line < lines; ++line) {
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      u32 address = transposed ? layout.address(line, firstRow / perChunk + chunk, true)
                               : layout.address(firstRow + line, chunk, false);
      Place place =
          locate(warp, in, 0, Space::Shared, warp.block.window() + address, 16, Access::Read);
      if (warp.checker)
        read.push_back(place);
      for (unsigned i = 0; i < perChunk; ++i) {
        u64 &element = transposed ? matrix.at(chunk * perChunk + i, line)
                                  : matrix.at(line, chunk * perChunk + i);
        for (unsigned byte = 0; byte < size; ++byte)
          element |= u64{place.bytes[i * size + byte]} << 8 * byte;
      }
    }
  }
  return matrix;
}

/// `list` is the accumulator and then perhaps A; `op[1]` and `op[2]` are the descriptors.
void multiply(Warp &warp, const Instr &in, Mask lanes) {
  if (!warp.gather(in, lanes))
    return;
  auto form = std::bit_cast<Form>(in.target);
  std::span<const Ref> all = in.list, accumulator = all.first(all.size() - 4 * form.aInRegisters);
  std::vector<Place> read;
  Matrix a = form.aInRegisters
                 ? readOperand(warp, all.last(4), in.sourceType, rowsPerWarp)
                 : readShared(warp, in, in.op[1], in.sourceType, warp.index % 4 * rowsPerWarp,
                              rowsPerWarp, form.transposeA, read);
  Matrix b = readShared(warp, in, in.op[2], form.typeOfB, 0, in.size, form.transposeB, read);
  Matrix sum = warp.test(in.pred[1]) & lanes
                   ? readAccumulator(warp, accumulator, in.type, rowsPerWarp)
                   : Matrix(in.type, rowsPerWarp, in.size);
  multiplyAdd(a, b, sum, in.mode);
  writeAccumulator(warp, accumulator, sum);
  if (!warp.checker)
    return;
  auto check = [&warp, &in, read = std::move(read)] {
    for (const Place &place : read)
      warp.checker->access(warp, in, 0, place, 16, Access::Read);
  };
  check();
  warp.matrixReads.add(0, std::move(check));
}

void decodeMultiply(Decoder &d) {
  Instr &in = d.instr;
  auto [m, n, k] = parseShape(d.takePrefixed("m").value_or(""));
  in.type = d.type({F16, F32, S32});
  auto operandType = [&] {
    return in.type == S32 ? d.type({U8, S8}) : d.type({F16, BF16, TF32, E4M3, E5M2});
  };
  Type a = in.sourceType = operandType();
  Form form{operandType(), d.operand(1).kind == ptx::Operand::Kind::Vector};
  if (m != 64 || n == 0 || n > 256 || n % 8 != 0 || k != depthBytes / bytesOf(a) ||
      bitsOf(a) != bitsOf(form.typeOfB))
    d.fail("the simulator does not know this shape for these types");
  in.size = n;
  for (const ptx::Operand &element : d.elements(0, n / (in.type == F16 ? 4 : 2)))
    in.list.push_back(d.result(element, B32));
  if (form.aInRegisters)
    for (const ptx::Operand &element : d.elements(1, 4))
      in.list.push_back(d.source(element, B32));
  else
    in.op[1] = d.source(1, B64);
  in.op[2] = d.source(2, B64);
  in.pred[1] = d.predSource(d.operand(3));
  if (in.type == S32)
    in.mode = d.take("satfinite") ? ClampSum : 0U;
  else
    in.mode = (d.immediate(4, ~u64{0}) != d.immediate(5, ~u64{0}) ? NegateProduct : 0U) |
              (bitsOf(a) == 8 ? NarrowSum : 0U);
  if (bitsOf(a) == 16) {
    form.transposeA = !form.aInRegisters && d.immediate(6, 1);
    form.transposeB = d.immediate(form.aInRegisters ? 6 : 7, 1);
  }
  in.target = std::bit_cast<u32>(form);
  in.run = multiply;
}

void decodeWarpgroup(Decoder &d) {
  if (d.program.arch != target::Arch{90, target::Variant::Exact})
    d.fail("needs sm_90a, but the target is " + d.program.arch.str());
  d.require("sync");
  d.require("aligned");
  int operation = d.oneOf({"mma_async", "fence", "commit_group", "wait_group"});
  if (operation == 0)
    return decodeMultiply(d);
  if (operation == 1) {
    d.instr.run = ignore;
  } else if (operation == 2) {
    d.instr.run = [](Warp &warp, const Instr &, Mask lanes) { warp.matrixReads.commit(lanes); };
  } else {
    d.instr.mode = d.immediate(0, INT32_MAX);
    d.instr.run = [](Warp &warp, const Instr &in, Mask lanes) {
      if (!warp.gather(in, lanes))
        return;
      warp.matrixReads.wait(lanes, in.mode, [](unsigned, const auto &check) { check(); });
      // The reads are the whole warp's, so any of its lanes may say that they are over.
      if (warp.checker)
        warp.checker->warpSyncs(warp, lanes);
    };
  }
}

} // namespace

void addWarpgroupMatrices(Opcodes &opcodes) {
  opcodes["wgmma"] = decodeWarpgroup;
  opcodes["setmaxnreg"] = [](Decoder &d) {
    if (d.program.arch.variant == target::Variant::Plain)
      d.fail("needs sm_90a, but the target is " + d.program.arch.str());
    d.oneOf({"inc", "dec"});
    d.require("sync");
    d.require("aligned");
    d.type({U32});
    d.immediate(0, 256);
    d.instr.run = ignore;
  };
}

} // namespace rutile::sim
