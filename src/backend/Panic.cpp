#include "backend/Panic.h"

#include "backend/KernelFacts.h"
#include "support/PanicRecord.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBufferRef.h>
#include <llvm/Support/SourceMgr.h>

#include <cstddef>

using namespace llvm;

namespace rutile::backend {
namespace {

constexpr StringLiteral panicName = "__rutile_panic";

constexpr char reportSource[] = {
#embed "Report.ll" suffix(, )
    0};

static_assert(offsetof(PanicRecord, values) == 16 && offsetof(PanicRecord, block) == 80 &&
                  offsetof(PanicRecord, text) == 104,
              "Report.ll has the record's layout");

constexpr uint64_t maxNameBytes = 200, maxMessageBytes = 700;
static_assert(maxNameBytes + maxMessageBytes + 2 <= sizeof(PanicRecord::text));

/// Adds Report.ll to `module`, taking `valueCount` values.
Function *defineReport(Module &module, unsigned valueCount) {
  std::string parameters, stores;
  for (unsigned i = 0; i < valueCount; ++i) {
    std::string n = std::to_string(i);
    parameters += ", i64 %value" + n;
    stores += "%at" + n + " = getelementptr i64, ptr addrspace(1) %values, i32 " + n + "\n";
    stores += "store i64 %value" + n + ", ptr addrspace(1) %at" + n + "\n";
  }
  auto *table = mdconst::extract_or_null<ConstantInt>(module.getModuleFlag(locationsFlag));
  std::string source = reportSource;
  auto fill = [&](StringRef blank, const std::string &text) {
    source.replace(source.rfind(blank), blank.size(), text);
  };
  fill("$PARAMETERS", parameters);
  fill("$STORES", stores);
  fill("$TABLE", std::to_string(table ? table->getSExtValue() : 0));

  // The parser needs names, even where the rest of the compiler does without.
  bool discarded = module.getContext().shouldDiscardValueNames();
  module.getContext().setDiscardValueNames(false);
  SMDiagnostic problem;
  if (parseAssemblyInto(MemoryBufferRef(source, "Report.ll"), &module, nullptr, problem))
    report_fatal_error("Report.ll: " + problem.getMessage());
  module.getContext().setDiscardValueNames(discarded);
  return module.getFunction("__rutile_report");
}

/// The name of the kernel that reaches `function`; empty unless there is just one.
std::string kernelReaching(const Function &function) {
  SetVector<const Value *> reached;
  reached.insert(&function);
  SmallSetVector<StringRef, 1> names;
  for (size_t i = 0; i < reached.size(); ++i) {
    if (auto *instruction = dyn_cast<Instruction>(reached[i])) {
      reached.insert(instruction->getFunction());
      continue;
    }
    if (auto *kernel = dyn_cast<Function>(reached[i]);
        kernel && kernel->getCallingConv() == CallingConv::PTX_Kernel)
      names.insert(kernel->hasFnAttribute(kernelNameAttribute)
                       ? kernel->getFnAttribute(kernelNameAttribute).getValueAsString()
                       : kernel->getName());
    reached.insert_range(reached[i]->users());
  }
  return names.size() == 1 ? names.front().str() : "";
}

bool onlyPanicsWithin(const BasicBlock *block, unsigned &budget) {
  if (budget == 0)
    return false;
  --budget;
  const Instruction *last = block->getTerminator();
  if (isa<UnreachableInst>(last))
    return true;
  return !succ_empty(block) && none_of(*block, [](const Instruction &instruction) {
    return instruction.mayHaveSideEffects();
  }) && all_of(successors(block), [&](const BasicBlock *next) {
    return onlyPanicsWithin(next, budget);
  });
}

} // namespace

Function *panicFunction(Module &module) {
  IRBuilder<> builder(module.getContext());
  Type *word = builder.getInt64Ty();
  auto *type = FunctionType::get(
      builder.getVoidTy(), {builder.getInt32Ty(), builder.getPtrTy(), word, word, word}, true);
  auto *function = cast<Function>(module.getOrInsertFunction(panicName, type).getCallee());
  // Merged panics would choose their operands on the path that does not panic.
  for (Attribute::AttrKind kind : {Attribute::NoReturn, Attribute::NoUnwind, Attribute::Cold,
                                   Attribute::NoMerge, Attribute::NoSync, Attribute::NoCallback})
    function->addFnAttr(kind);
  function->setMemoryEffects(MemoryEffects::argMemOnly(ModRefInfo::Ref) |
                             MemoryEffects::inaccessibleMemOnly());
  return function;
}

bool isPanic(const Value *value) {
  auto *call = dyn_cast<CallInst>(value);
  return call && call->getCalledOperand()->getName() == panicName;
}

bool onlyPanics(const BasicBlock *block) {
  unsigned budget = 160;
  return onlyPanicsWithin(block, budget);
}

void lowerPanics(Module &module) {
  Function *panic = module.getFunction(panicName);
  if (!panic || panic->use_empty())
    return;
  unsigned valueCount = 0;
  DenseMap<Function *, std::string> kernels;
  for (User *user : panic->users()) {
    auto *call = cast<CallInst>(user);
    valueCount = std::max(valueCount, std::min(call->arg_size() - FirstValue, maxPanicValues));
    if (auto [kernel, added] = kernels.try_emplace(call->getFunction()); added)
      kernel->second = kernelReaching(*call->getFunction());
  }
  Function *report = defineReport(module, valueCount);

  // A call names its text by position: ptxas would load an address ahead of the check.
  std::string texts;
  StringMap<uint32_t> positions;
  for (User *user : make_early_inc_range(panic->users())) {
    auto *call = cast<CallInst>(user);
    IRBuilder<> builder(call);
    Value *message = call->getArgOperand(Message), *length = call->getArgOperand(MessageLength);
    std::string text = kernels[call->getFunction()].substr(0, maxNameBytes) + "\n";
    if (StringRef known; isa<ConstantInt>(length) && getConstantStringInfo(message, known, false)) {
      text +=
          known.take_front(std::min(cast<ConstantInt>(length)->getZExtValue(), maxMessageBytes));
      message = ConstantPointerNull::get(builder.getPtrTy());
      length = builder.getInt64(0);
    }
    auto [position, added] = positions.try_emplace(text, texts.size());
    if (added)
      texts += text + '\0';
    length =
        builder.CreateBinaryIntrinsic(Intrinsic::umin, length, builder.getInt64(maxMessageBytes));
    // With the site added, no two calls have the same constant, which ptxas would load ahead too.
    Value *site = call->getArgOperand(Site);
    SmallVector<Value *> arguments{builder.CreateAdd(site, builder.getInt32(position->second)),
                                   site, message,
                                   builder.CreateTrunc(length, builder.getInt32Ty())};
    append_range(arguments, drop_begin(call->args(), FirstValue));
    arguments.resize(report->arg_size(), PoisonValue::get(builder.getInt64Ty()));
    builder.CreateCall(report, arguments);
    // ptxas takes every call to return, and would keep the kernel's registers alive across it.
    builder.CreateIntrinsic(Intrinsic::trap, {});
    call->eraseFromParent();
  }
  module.getNamedGlobal("__rutile_panic_texts")
      ->replaceInitializer(ConstantDataArray::getString(module.getContext(), texts, false));
  panic->eraseFromParent();
}

} // namespace rutile::backend
