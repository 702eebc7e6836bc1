// Recognising panics (Panic.h), and the last pass on them. Just before PTX is written,
// `lowerPanics` makes each a report to the host and a trap:
//
//   __rutile_panic(site, "text", 4, x);  unreachable
//   __rutile_report(the position of "kernel\ntext", site, x);  trap
//
// It is sound because neither form goes on, and Report.ll holds back every other thread's trap
// until the first has filled in the record. The rest of this file shapes the code so that ptxas
// keeps a panic's cost off the path that does not panic.
#include "panic/Panic.h"

#include "abi/PanicRecord.h"
#include "ir/Calls.h"
#include "ir/Embedded.h"
#include "ir/KernelContract.h"
#include "ir/Rewrite.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cstddef>

using namespace llvm;

namespace rutile {
namespace {

constexpr StringLiteral panicName = "__rutile_panic";

constexpr char reportSource[] = {
#embed "Report.ll" suffix(, )
    0};

static_assert(offsetof(PanicRecord, values) == 16 && offsetof(PanicRecord, block) == 80 &&
                  offsetof(PanicRecord, text) == 104,
              "Report.ll has the record's layout");

/// Adds Report.ll to `module`, taking the two words of each of `valueCount` values.
Function *defineReport(Module &module, unsigned valueCount) {
  std::string parameters, stores;
  for (unsigned i = 0; i < 2 * valueCount; ++i) {
    std::string n = std::to_string(i);
    parameters += ", i32 %value" + n;
    stores += "%at" + n + " = getelementptr i32, ptr addrspace(1) %values, i32 " + n + "\n";
    stores += "store i32 %value" + n + ", ptr addrspace(1) %at" + n + "\n";
  }
  auto *table = mdconst::extract_or_null<ConstantInt>(module.getModuleFlag(locationsFlag));
  std::string source = reportSource;
  auto fill = [&](StringRef blank, const std::string &text) {
    source.replace(source.rfind(blank), blank.size(), text);
  };
  fill("$PARAMETERS", parameters);
  fill("$STORES", stores);
  fill("$TABLE", std::to_string(table ? table->getSExtValue() : 0));
  addAssembly(module, source);
  return module.getFunction("__rutile_report");
}

/// How a report starts: with the name of the kernel, if `root` is one.
std::string headingOf(const Function &root) {
  StringRef name = root.hasFnAttribute(kernelNameAttribute)
                       ? root.getFnAttribute(kernelNameAttribute).getValueAsString()
                       : root.getName();
  return name.take_front(isKernel(root) ? maxKernelNameBytes : 0).str() + "\n";
}

/// The heading of all the kernels that reach `function`, if they have the same.
std::optional<std::string> commonHeading(Function &function, const Calls &calls) {
  std::optional<std::string> heading;
  for (Function *caller : calls.withCallers(&function)) {
    if (!isKernel(*caller))
      continue;
    if (heading && heading != headingOf(*caller))
      return std::nullopt;
    heading = headingOf(*caller);
  }
  return heading.value_or("\n");
}

/// All texts of a module's reports, each with a zero after it.
struct Texts {
  uint32_t positionOf(const std::string &text) {
    auto [position, added] = positions.try_emplace(text, all.size());
    if (added)
      all += text + '\0';
    return position->second;
  }

  std::string all;
  StringMap<uint32_t> positions;
};

Function *declarePanic(Module &module, StringRef name, unsigned values, MemoryEffects reads) {
  IRBuilder<> builder(module.getContext());
  SmallVector<Type *> parameters{builder.getInt32Ty(), builder.getPtrTy()};
  parameters.append(1 + values, builder.getInt64Ty());
  auto *type = FunctionType::get(builder.getVoidTy(), parameters, true);
  auto *function = cast<Function>(module.getOrInsertFunction(name, type).getCallee());
  // Merged panics would choose their operands on the path that does not panic.
  for (Attribute::AttrKind kind : {Attribute::NoReturn, Attribute::NoUnwind, Attribute::Cold,
                                   Attribute::NoMerge, Attribute::NoSync, Attribute::NoCallback})
    function->addFnAttr(kind);
  function->setMemoryEffects(reads | MemoryEffects::inaccessibleMemOnly());
  return function;
}

/// The low and the high word. A 32-bit index need not be kept in two registers for its panic.
std::array<Value *, 2> wordsOf(IRBuilder<> &builder, Value *value) {
  Type *word = builder.getInt32Ty();
  if (auto *widened = dyn_cast<ZExtInst>(value); widened && widened->getSrcTy() == word)
    return {widened->getOperand(0), builder.getInt32(0)};
  return {builder.CreateTrunc(value, word),
          builder.CreateTrunc(builder.CreateLShr(value, 32), word)};
}

/// The copies of an unrolled check share their panic, whose phis would be set ahead of each.
void unshare(CallInst &panic) {
  BasicBlock *block = panic.getParent();
  if (block->phis().empty() || &*block->getFirstNonPHIIt() != &panic)
    return;
  SetVector<BasicBlock *> checks(from_range, predecessors(block));
  for (BasicBlock *from : drop_begin(checks)) {
    IRBuilder<> builder(BasicBlock::Create(block->getContext(), "", block->getParent()));
    for (Use &operand : builder.Insert(panic.clone())->operands())
      operand = operand->DoPHITranslation(block, from);
    builder.CreateUnreachable();
    for (PHINode &phi : block->phis())
      phi.removeIncomingValueIf([&](unsigned i) { return phi.getIncomingBlock(i) == from; });
    from->getTerminator()->replaceSuccessorWith(block, builder.GetInsertBlock());
  }
  FoldSingleEntryPHINodes(block);
}

/// All of a function's panics end in one trap. With several, ptxas may take one for the function's
/// main exit, and then never lets a warp's threads meet again after a loop.
BasicBlock *addTrap(Function &function) {
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "trap", &function));
  builder.CreateIntrinsic(Intrinsic::trap, {});
  return builder.CreateUnreachable()->getParent();
}

/// A call by which panics report, with a phi for each argument.
CallInst *addReportingBlock(Function &report, BasicBlock &trap) {
  IRBuilder<> builder(BasicBlock::Create(trap.getContext(), "report", trap.getParent(), &trap));
  SmallVector<Value *> arguments;
  for (Argument &parameter : report.args())
    arguments.push_back(builder.CreatePHI(parameter.getType(), 0));
  CallInst *call = builder.CreateCall(&report, arguments);
  // It keeps LLVM from copying the block into its predecessors.
  call->setConvergent();
  builder.CreateBr(&trap);
  return call;
}

/// `seen` says of each block whether it is known to; one that is still open lies on a cycle.
bool panicsWithin(const BasicBlock *block, bool (*mayPrecede)(const Instruction &),
                  SmallDenseMap<const BasicBlock *, bool, 8> &seen) {
  constexpr size_t maxBlocks = 400;
  if (isa<UnreachableInst>(block->getTerminator()))
    return true;
  if (auto [known, added] = seen.try_emplace(block); !added || seen.size() > maxBlocks)
    return known->second;
  bool panics = !succ_empty(block) && all_of(*block, mayPrecede) &&
                all_of(successors(block), [&](const BasicBlock *next) {
                  return panicsWithin(next, mayPrecede, seen);
                });
  return seen[block] = panics;
}

} // namespace

Function *panicFunction(Module &module) {
  return declarePanic(module, panicName, 2, MemoryEffects::argMemOnly(ModRefInfo::Ref));
}

Function *formattedPanicFunction(Module &module) {
  return declarePanic(module, formattedPanicName, 0, MemoryEffects::readOnly());
}

bool isPanic(const Value *value) {
  StringRef callee = calleeName(*value);
  return callee == panicName || callee == formattedPanicName;
}

bool panicReadsMemory(const BasicBlock *block) {
  return any_of(to_vector(depth_first(block)), [](const BasicBlock *part) {
    return any_of(*part, [](const Instruction &instruction) {
      auto *call = dyn_cast<CallInst>(&instruction);
      // A plain panic reads only its text.
      if (calleeName(instruction) == panicName)
        return !isa<Constant>(call->getArgOperand(Message));
      return instruction.mayReadFromMemory() && !instruction.isLifetimeStartOrEnd() &&
             !(call && call->onlyAccessesInaccessibleMemory());
    });
  });
}

bool onlyPanics(const BasicBlock *block) {
  SmallDenseMap<const BasicBlock *, bool, 8> seen;
  auto hasNoEffect = [](const Instruction &instruction) {
    return !instruction.mayHaveSideEffects() || isa<AssumeInst>(instruction);
  };
  return panicsWithin(block, hasNoEffect, seen);
}

bool endsInPanic(const BasicBlock *block) {
  SmallDenseMap<const BasicBlock *, bool, 8> seen;
  auto waitsForNobody = [](const Instruction &instruction) {
    return !isa<CallBase>(instruction) || !cast<CallBase>(instruction).isConvergent();
  };
  return panicsWithin(block, waitsForNobody, seen);
}

void lowerPanics(Module &module, bool sharesCalls) {
  Function *panic = module.getFunction(panicName);
  if (!panic || panic->use_empty())
    return;
  for (CallInst *call : callsOf(module, panicName))
    unshare(*call);
  unsigned valueCount = 0;
  Calls calls(module);
  DenseMap<Function *, std::string> headings;
  Functions shared;
  for (CallInst *call : callsOf(module, panicName)) {
    valueCount = std::max(valueCount, std::min(call->arg_size() - FirstValue, maxPanicValues));
    Function *function = call->getFunction();
    if (headings.contains(function) || shared.contains(function))
      continue;
    if (std::optional<std::string> heading = commonHeading(*function, calls))
      headings[function] = *heading;
    else
      shared.insert(function);
  }

  // A call names its text by position: ptxas would load an address ahead of the check.
  Texts texts;
  DenseMap<CallInst *, std::string> known;
  for (CallInst *call : callsOf(module, panicName))
    known[call] = headings.lookup(call->getFunction());
  DenseMap<Function *, Value *> told;
  auto tell = [&](IRBuilder<> &builder, Function &root) {
    return builder.getInt32(texts.positionOf(headingOf(root)));
  };
  for (auto [function, heading] :
       addHiddenParameter(module, shared, Type::getInt32Ty(module.getContext()), tell))
    told[function] = heading;
  Function *report = defineReport(module, valueCount);

  DenseMap<Function *, std::pair<CallInst *, BasicBlock *>> ends;
  for (CallInst *call : callsOf(module, panicName)) {
    IRBuilder<> builder(call);
    Value *message = call->getArgOperand(Message), *length = call->getArgOperand(MessageLength);
    Value *position = told.lookup(call->getFunction());
    std::string text = known[call];
    if (StringRef fixed;
        !position && isa<ConstantInt>(length) && getConstantStringInfo(message, fixed, false)) {
      text += fixed.take_front(cast<ConstantInt>(length)->getLimitedValue(maxMessageBytes));
      std::erase(text, '\0');
      message = ConstantPointerNull::get(builder.getPtrTy());
      length = builder.getInt64(0);
    }
    if (!position)
      position = builder.getInt32(texts.positionOf(text));
    length =
        builder.CreateBinaryIntrinsic(Intrinsic::umin, length, builder.getInt64(maxMessageBytes));
    // With the site added, no two panics have the same constant, which ptxas would load ahead too.
    Value *site = call->getArgOperand(Site);
    SmallVector<Value *> arguments{builder.CreateAdd(site, position), site, message,
                                   builder.CreateTrunc(length, builder.getInt32Ty())};
    for (Value *value : drop_begin(call->args(), FirstValue))
      append_range(arguments, wordsOf(builder, value));
    arguments.resize(report->arg_size(), PoisonValue::get(builder.getInt32Ty()));
    // Without an effect here, ptxas would set the arguments ahead of the check.
    if (sharesCalls)
      builder.CreateIntrinsic(Intrinsic::nvvm_membar_cta, {});
    auto &[reporting, trap] = ends[call->getFunction()];
    if (!trap)
      trap = addTrap(*call->getFunction());
    if (!reporting || !sharesCalls)
      reporting = addReportingBlock(*report, *trap);
    BasicBlock *from = call->getParent();
    from->splitBasicBlock(call);
    from->getTerminator()->setSuccessor(0, reporting->getParent());
    for (auto [phi, argument] : zip(reporting->args(), arguments))
      cast<PHINode>(phi)->addIncoming(argument, from);
    DeleteDeadBlock(call->getParent());
  }
  module.getNamedGlobal("__rutile_panic_texts")
      ->replaceInitializer(ConstantDataArray::getString(module.getContext(), texts.all, false));
  panic->eraseFromParent();
}

} // namespace rutile
