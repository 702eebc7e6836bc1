// LLVM joins neighbouring loads only if they have one size and leave no gap, which the fields of a
// struct or an enum seldom do. Those that stay single, ptxas moves to their uses, and each waits.
// This pass makes one load of all that a block reads from an aligned piece of memory:
//
//   load the u16 tag;  load a u16;  load an f32     becomes     one load of 8 bytes, and shifts
//
// It is sound because a `&[T]` never changes, and the piece is inside the slice: it lies between
// the first byte that the block reads and the last. Of other memory, such as a shared table, the
// loads must read all of the piece, with no write between them.
#include "backend/Passes.h"
#include "backend/indices/Addresses.h"
#include "ir/Rewrite.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace rutile::backend {
namespace {

constexpr int64_t wordBytes = 4;

struct Field {
  LoadInst *load;
  int64_t start, end;
};

bool isPlain(LoadInst &load) {
  Type *type = load.getType();
  return load.isSimple() && (type->isIntegerTy() || type->isFloatingPointTy()) &&
         is_contained({8, 16, 32, 64}, type->getScalarSizeInBits());
}

Value *extract(IRBuilder<> &builder, Value *words, int64_t offset, Type *type) {
  unsigned bits = type->getScalarSizeInBits();
  Value *value = builder.CreateExtractElement(words, offset / wordBytes);
  if (bits == 64)
    value =
        builder.CreateShuffleVector(words, {int(offset / wordBytes), int(offset / wordBytes) + 1});
  else
    value = builder.CreateTrunc(builder.CreateLShr(value, offset % wordBytes * 8),
                                builder.getIntNTy(bits));
  return builder.CreateBitCast(value, type);
}

/// `fields` are in the order of their block, and from `start` to `start + bytes` after `base`.
void widen(ArrayRef<Field> fields, Value *base, int64_t start, int64_t bytes) {
  IRBuilder<> builder(fields.front().load);
  Value *words =
      builder.CreateAlignedLoad(FixedVectorType::get(builder.getInt32Ty(), bytes / wordBytes),
                                builder.CreatePtrAdd(base, builder.getInt64(start)), Align(bytes));
  for (const Field &field : fields)
    field.load->replaceAllUsesWith(
        extract(builder, words, field.start - start, field.load->getType()));
}

/// Whether the fields have different sizes. Equal ones are LLVM's to join.
bool areMixed(ArrayRef<Field> fields) {
  return !all_equal(map_range(fields, [](const Field &field) { return field.end - field.start; }));
}

/// LLVM's own knowledge ends at the cast of a shared variable's address.
Align alignmentOf(Value *address, const DataLayout &layout) {
  LinearSum sum = LinearSum::of(address, layout);
  Align least = commonAlignment(Align(widestAccess), sum.constant);
  for (auto [term, factor] : sum.terms) {
    auto *variable = dyn_cast<GlobalVariable>(term->stripPointerCasts());
    least = variable ? std::min(least, variable->getPointerAlignment(layout))
                     : commonAlignment(least, factor);
  }
  return std::max(least, getKnownAlignment(address, layout));
}

bool cover(ArrayRef<Field> fields, int64_t start, int64_t bytes) {
  return all_of(seq(start, start + bytes), [&](int64_t byte) {
    return any_of(fields,
                  [&](const Field &field) { return field.start <= byte && byte < field.end; });
  });
}

} // namespace

bool widenLoads(Function &function, FunctionAnalysisManager &) {
  const DataLayout &layout = function.getDataLayout();
  SmallVector<LoadInst *> replaced;
  for (BasicBlock &block : function) {
    // By their address without its constant, and the last write that could have changed them.
    MapVector<std::pair<Value *, Instruction *>, SmallVector<Field>> byBase;
    Instruction *write = nullptr;
    for (Instruction &instruction : block) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      if (!isGuaranteedToTransferExecutionToSuccessor(&instruction))
        break;
      if (instruction.mayWriteToMemory())
        write = &instruction;
      if (!load || !isPlain(*load))
        continue;
      APInt offset(64, 0);
      Value *base =
          load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
      int64_t start = offset.getSExtValue(), bytes = load->getType()->getScalarSizeInBits() / 8;
      if (start >= 0 && start % bytes == 0)
        byBase[{base, asReadOnlyLoad(*load) ? nullptr : write}].push_back(
            {load, start, start + bytes});
    }
    for (auto &[key, fields] : byBase) {
      Value *base = key.first;
      int64_t first =
          min_element(fields, [](auto &a, auto &b) { return a.start < b.start; })->start;
      int64_t last = max_element(fields, [](auto &a, auto &b) { return a.end < b.end; })->end;
      for (int64_t bytes = std::min<int64_t>(alignmentOf(base, layout).value(), widestAccess);
           bytes >= wordBytes; bytes /= 2) {
        MapVector<int64_t, SmallVector<Field>> pieces;
        for (const Field &field : fields)
          if (field.end - field.start <= bytes && !field.load->use_empty())
            pieces[field.start / bytes * bytes].push_back(field);
        for (auto &[start, own] : pieces) {
          if (start < first || start + bytes > last || !areMixed(own) ||
              !(asReadOnlyLoad(*own.front().load) || cover(own, start, bytes)))
            continue;
          widen(own, base, start, bytes);
          for (const Field &field : own)
            replaced.push_back(field.load);
        }
      }
    }
  }
  for (LoadInst *load : replaced)
    load->eraseFromParent();
  return !replaced.empty();
}

} // namespace rutile::backend
