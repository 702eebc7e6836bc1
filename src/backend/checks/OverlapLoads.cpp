// A check of an index from memory waits for its load, and so does every load behind that check.
// This pass starts the loads from a `&[T]` in the next block ahead of the check:
//
//   load c[k];  test it;  load x[c];  load v[k]
//   load c[k];  load v[k] if it is inside v;  test c[k];  load x[c]
//
// It is sound because a `&[T]` never changes, and the load is predicated on its address being
// inside the slice. Where the predicate is false, the load would have been out of bounds, so its
// old place is never reached. The predicate also keeps ptxas from moving the load back to its use.
//
// Loads that could become one wide load stay, and so do those whose address has to wait itself.
#include "backend/Passes.h"
#include "backend/checks/Checks.h"
#include "backend/indices/Addresses.h"
#include "ir/KernelContract.h"
#include "ir/Rewrite.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace rutile::backend {
namespace {

/// Each load that starts early takes a register until its use.
constexpr size_t maxLoads = 8;
constexpr unsigned maxDepth = 6, maxSources = 64;

/// Loads that are a constant apart, with their distances from the first.
struct Group {
  LinearSum first;
  SmallVector<std::pair<LoadInst *, int64_t>> loads;
};

/// Whether `value` is computed from what `head`, or the block just before it, loads from a slice.
bool waitsForLoad(Value *value, BasicBlock &head) {
  SetVector<Value *> sources;
  sources.insert(value);
  for (size_t i = 0; i < sources.size() && i < maxSources; ++i) {
    auto *source = dyn_cast<Instruction>(sources[i]);
    if (!source || isa<PHINode>(source) ||
        !is_contained({&head, head.getSinglePredecessor()}, source->getParent()))
      continue;
    if (auto *load = dyn_cast<LoadInst>(source); load && sliceOf(load->getPointerOperand()))
      return true;
    sources.insert_range(source->operand_values());
  }
  return false;
}

/// Whether `value` can be had without a wait before the check, by moving `needed` there.
bool canMove(Value *value, const Check &check, SetVector<Instruction *> &needed,
             unsigned depth = 0) {
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent() != check.pass())
    return !waitsForLoad(value, *check.branch->getParent());
  if (depth == maxDepth || instruction->mayReadFromMemory() ||
      !isSafeToSpeculativelyExecute(instruction) ||
      !all_of(instruction->operand_values(),
              [&](Value *operand) { return canMove(operand, check, needed, depth + 1); }))
    return false;
  needed.insert(instruction);
  return true;
}

SmallVector<Group> groupsBehind(const Check &check) {
  SmallVector<Group> groups;
  for (Instruction &instruction : *check.pass()) {
    if (!isGuaranteedToTransferExecutionToSuccessor(&instruction))
      break;
    LoadInst *load = asReadOnlyLoad(instruction);
    if (SetVector<Instruction *> needed;
        !load || !canMove(load->getPointerOperand(), check, needed))
      continue;
    LinearSum address = LinearSum::of(load->getPointerOperand(), load->getDataLayout());
    Group *group = find_if(groups, [&](Group &other) { return address.distanceFrom(other.first); });
    if (group == groups.end())
      group = &groups.emplace_back(Group{address});
    group->loads.emplace_back(load, *address.distanceFrom(group->first));
  }
  erase_if(groups, [](Group &group) {
    return any_of(make_first_range(group.loads), [&](LoadInst *load) {
      Type *type = load->getType();
      auto bytes = static_cast<uint64_t>(accessBytes(*load));
      return !(type->isIntegerTy() || type->isFloatingPointTy()) ||
             !is_contained({8, 16, 32, 64}, type->getScalarSizeInBits()) ||
             getKnownAlignment(load->getPointerOperand(), load->getDataLayout()) < bytes ||
             (group.loads.size() > 1 && load->getAlign() > bytes);
    });
  });
  return groups;
}

/// Whether the `bytes` from `start` on are all in `slice`.
Value *areInside(IRBuilder<> &builder, Value *start, int64_t bytes, Argument &slice) {
  IRBuilder<> entry(&*slice.getParent()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *size = entry.CreateMul(lengthOf(slice), entry.getInt64(elementBytes(slice)));
  Value *limit = entry.CreateBinaryIntrinsic(Intrinsic::usub_sat, size, entry.getInt64(bytes - 1));
  return builder.CreateICmpULT(builder.CreatePtrDiff(builder.getInt8Ty(), start, &slice), limit);
}

Value *loadIf(IRBuilder<> &builder, Value *condition, Value *base, int64_t offset, Type *type) {
  unsigned bits = type->getScalarSizeInBits(), wordBits = std::max(bits, 32U);
  std::string text =
      formatv("mov.b{0} $0, 0; @$2 ld.global.nc.u{1} $0, [$1+{2}];", wordBits, bits, offset);
  Value *word = createInlinePtx(builder, builder.getIntNTy(wordBits), text,
                                bits == 64 ? "=l,l,b" : "=r,l,b", {base, condition});
  return builder.CreateBitCast(
      builder.CreateTrunc(word, builder.getIntNTy(bits), "", /*IsNUW=*/true), type);
}

/// ptxas may still move a load behind the check, unless both sides of that need it. The way to a
/// panic often has a copy of the load, from MergeChecks.cpp.
void shareWithPanic(LoadInst &load, Value &early, const Check &check) {
  auto sumOf = [](LoadInst &one) {
    return LinearSum::of(one.getPointerOperand(), one.getDataLayout());
  };
  SmallVector<BasicBlock *> blocks{check.fail()};
  while (!blocks.empty()) {
    BasicBlock *block = blocks.pop_back_val();
    if (!block->getSinglePredecessor())
      continue;
    append_range(blocks, successors(block));
    for (Instruction &instruction : make_early_inc_range(*block))
      if (LoadInst *copy = asReadOnlyLoad(instruction);
          copy && copy->getType() == load.getType() && sumOf(*copy).distanceFrom(sumOf(load)) == 0)
        replaceAndErase(*copy, &early);
  }
}

void startEarly(Group &group, const Check &check) {
  auto [lowest, start] = *min_element(group.loads, less_second());
  int64_t bytes = 0;
  for (auto [load, distance] : group.loads)
    bytes = std::max(bytes, distance - start + accessBytes(*load));
  SetVector<Instruction *> needed;
  canMove(lowest->getPointerOperand(), check, needed);
  for (Instruction *instruction : needed)
    speculate(*instruction, *check.branch);
  IRBuilder<> builder(check.branch);
  Value *address = lowest->getPointerOperand();
  Value *isInside = areInside(builder, address, bytes, *sliceOf(address));
  Value *base =
      builder.CreateAddrSpaceCast(address, builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_GLOBAL));
  for (auto [load, distance] : group.loads) {
    Value *early = loadIf(builder, isInside, base, distance - start, load->getType());
    shareWithPanic(*load, *early, check);
    replaceAndErase(*load, early);
  }
}

} // namespace

bool overlapLoads(Function &function, FunctionAnalysisManager &) {
  bool changed = false;
  for (BasicBlock &block : function) {
    std::optional<Check> check = Check::at(block);
    if (!check || !check->pass()->getSinglePredecessor() || onlyPanics(&block) ||
        !waitsForLoad(check->branch->getCondition(), block))
      continue;
    size_t count = 0;
    for (Group &group : groupsBehind(*check)) {
      count += group.loads.size();
      if (count > maxLoads)
        break;
      startEarly(group, *check);
      changed = true;
    }
  }
  return changed;
}

} // namespace rutile::backend
