#include "compile/Remarks.h"

#include "backend/checks/Checks.h"
#include "backend/indices/Addresses.h"
#include "backend/launch/Variants.h"
#include "ir/Calls.h"
#include "ir/Diagnose.h"
#include "ir/Rewrite.h"
#include "support/Files.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace rutile::compile {
namespace {

/// Fusing is worth a remark if it saves this share of a function's instructions.
constexpr double leastFusedShare = 0.05;

/// The innermost line of the workspace that an instruction comes from, or else of any user's code.
const DILocation *lineOf(const Instruction &instruction) {
  for (auto *suits : {isInWorkspace, isUsers})
    for (const DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt())
      if (suits(*at))
        return at;
  return nullptr;
}

/// Reads one function that a kernel runs.
class Reader {
public:
  Reader(Function &function, std::string kernel, std::set<Remarks::Remark> &remarks)
      : function(function), dominators(function), loops(dominators), kernel(std::move(kernel)),
        remarks(remarks) {}

  /// Adds the functions that it calls to `reached`.
  void read(Functions &reached) {
    for (BasicBlock &block : function) {
      if (endsInPanic(&block))
        continue;
      readCheck(block);
      readNeighbours(block);
      for (Instruction &instruction : block) {
        readLocalAccess(instruction);
        readCall(instruction, reached);
        readArithmetic(instruction);
      }
    }
    if (fusable >= leastFusedShare * weight)
      for (Instruction *sum : sums)
        if (loops.getLoopDepth(sum->getParent()) == deepestSum)
          add(*sum, "fmad",
              "a product and a sum round separately; the kernel's `fmad` option would fuse them, "
              "for about " +
                  Twine(std::lround(100 * fusable / weight)) + "% fewer instructions in all");
  }

private:
  void add(const Instruction &instruction, StringRef kind, const Twine &message) {
    if (const DILocation *at = lineOf(instruction))
      remarks.insert({kernel, sourceLocation(*at).file, at->getLine(), kind.str(), message.str()});
  }

  /// A test that stands for several checks has no line, but the copy that it leads to has theirs.
  void readCheck(BasicBlock &block) {
    std::optional<backend::Check> check = backend::Check::at(block);
    if (!check || !loops.getLoopFor(&block))
      return;
    for (BasicBlock *cold : depth_first(check->fail()))
      for (Instruction &instruction : *cold)
        if (isPanic(&instruction))
          add(lineOf(instruction) ? instruction : *check->branch, "check",
              "a check stays in a loop; an iterator, or one slice taken before the loop, needs "
              "none");
  }

  void readNeighbours(BasicBlock &block) {
    const DataLayout &layout = block.getDataLayout();
    // For each sum of an address's variable parts, and for loads and stores, the last access.
    std::map<std::pair<decltype(backend::LinearSum::terms), bool>,
             std::pair<Instruction *, int64_t>>
        last;
    for (Instruction &access : block) {
      Value *address = getLoadStorePointerOperand(&access);
      if (!address || !backend::sliceOf(address) || access.isAtomic())
        continue;
      auto sum = backend::LinearSum::of(address, layout);
      uint64_t bytes = accessBytes(access);
      auto &[before, start] = last[{sum.terms, isa<StoreInst>(access)}];
      // Of two neighbours, one is aligned for both if any wider access is possible.
      if (before && sum.constant == start + int64_t(bytes) && bytes < widestAccess &&
          std::max(getLoadStoreAlignment(before), getLoadStoreAlignment(&access)).value() <
              2 * bytes)
        add(access, "narrow",
            "neighbouring values move " + Twine(bytes) + (bytes == 1 ? " byte" : " bytes") +
                " at a time, since the first may not be aligned for more; elements of 8 or 16 "
                "bytes, such as `[f32; 4]`, move whole");
      std::tie(before, start) = std::pair(&access, sum.constant);
    }
  }

  void readLocalAccess(Instruction &instruction) {
    Value *address = getLoadStorePointerOperand(&instruction);
    auto *array = address ? dyn_cast<AllocaInst>(getUnderlyingObject(address, 0)) : nullptr;
    if (array && address->stripInBoundsConstantOffsets() != array &&
        !instruction.hasMetadata(LLVMContext::MD_annotation))
      add(instruction, "local",
          "an array of " +
              Twine(array->getAllocationSize(function.getDataLayout())
                        .value_or(TypeSize::getZero())
                        .getFixedValue()) +
              " bytes is in local memory, since this index is no constant even with loops "
              "unrolled");
  }

  void readCall(Instruction &instruction, Functions &reached) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || call->isInlineAsm() || isa<IntrinsicInst>(call))
      return;
    Function *callee = call->getCalledFunction();
    if (!callee) {
      add(*call, "call", "a call through a pointer stays; a generic or an enum needs none");
    } else if (!callee->isDeclaration() && !callee->getName().starts_with("__internal_")) {
      add(*call, "call",
          "the call of `" + rustPath(callee->getName()) +
              "` stays, and what it borrows is in local memory");
      reached.insert(callee);
    }
  }

  void readArithmetic(Instruction &instruction) {
    unsigned depth = loops.getLoopDepth(instruction.getParent());
    double often = 1 << 3 * std::min(depth, 4U);
    weight += isa<PHINode, GetElementPtrInst, CastInst>(instruction) ? 0 : often;
    if (instruction.isIntDivRem() && instruction.getType()->getScalarSizeInBits() > 32 &&
        !isa<Constant>(instruction.getOperand(1)))
      add(instruction, "division",
          "a division of more than 32 bits is a long routine; use `u32` if the numbers fit");
    auto isLoneProduct = [](Value *operand) {
      return Operator::getOpcode(operand) == Instruction::FMul && operand->hasOneUse();
    };
    if (is_contained({Instruction::FAdd, Instruction::FSub}, instruction.getOpcode()) &&
        !instruction.hasAllowContract() && any_of(instruction.operand_values(), isLoneProduct) &&
        isWorkspaces(instruction)) {
      fusable += often;
      deepestSum = std::max(deepestSum, depth);
      sums.push_back(&instruction);
    }
  }

  /// `fmad` leaves other crates' code as it is.
  static bool isWorkspaces(const Instruction &instruction) {
    for (const DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt())
      if (isUsers(*at))
        return isInWorkspace(*at);
    return false;
  }

  Function &function;
  DominatorTree dominators;
  LoopInfo loops;
  std::string kernel;
  std::set<Remarks::Remark> &remarks;

  /// Instructions, each counted as often as its loops suggest.
  double weight = 0, fusable = 0;
  SmallVector<Instruction *> sums;
  unsigned deepestSum = 0;
};

} // namespace

Remarks::Remarks(Module &module) {
  for (Function &kernel : module) {
    if (!isKernel(kernel) || backend::isVariant(kernel))
      continue;
    Functions reached;
    reached.insert(&backend::usualVariantOf(kernel));
    symbols.emplace(reached[0]->getName());
    for (size_t i = 0; i < reached.size(); ++i)
      Reader(*reached[i], kernel.getName().str(), all).read(reached);
  }
}

void Remarks::addSpills(std::string_view sass, const std::set<std::string> &spilling) {
  Regex section("^//-+ \\.text\\.([^ ]+) "), source("//## File \"([^\"]+)\", line ([0-9]+)");
  StringRef symbol, file;
  unsigned line = 0;
  for (StringRef text : llvm::split(sass, '\n')) {
    if (SmallVector<StringRef> parts; section.match(text, &parts)) {
      symbol = parts[1];
    } else if (source.match(text, &parts)) {
      file = parts[1];
      parts[2].getAsInteger(10, line);
    } else if (text.contains(" STL") && symbols.contains(symbol) &&
               spilling.contains(symbol.str())) {
      Remark spill{std::string(launch::kernelOf(symbol)), std::filesystem::proximate(file.str()),
                   line, "spill",
                   "more values are alive here than there are registers; a smaller block, or "
                   "`#[launch_bounds]`, leaves a thread more"};
      if (none_of(all, [&](const Remark &other) {
            return other.kind == "local" && other.kernel == spill.kernel &&
                   other.file == spill.file && other.line == line;
          }))
        all.insert(std::move(spill));
    }
  }
}

std::string Remarks::encode() const {
  json::Array table;
  for (const Remark &remark : all)
    table.push_back(json::Object{{"kernel", remark.kernel},
                                 {"file", json::fixUTF8(remark.file)},
                                 {"line", remark.line},
                                 {"kind", remark.kind},
                                 {"message", remark.message}});
  std::string text;
  raw_string_ostream(text) << json::Value(std::move(table));
  return text;
}

} // namespace rutile::compile
