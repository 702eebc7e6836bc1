#include "backend/Backend.h"
#include "frontend/Link.h"
#include "frontend/Passes.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace rutile::frontend {
namespace {

void dropHostAttributes(Function &function) {
  for (StringRef name :
       {"target-cpu", "target-features", "tune-cpu", "probe-stack", "frame-pointer", "no-builtins"})
    function.removeFnAttr(name);
  for (Attribute::AttrKind kind : {Attribute::UWTable, Attribute::NonLazyBind, Attribute::MinSize,
                                   Attribute::OptimizeForSize, Attribute::OptimizeNone})
    function.removeFnAttr(kind);
  function.setPersonalityFn(nullptr);
  function.setCallingConv(CallingConv::C);
  function.setAlignment(MaybeAlign());
  function.setDoesNotThrow();
  function.setConvergent();
}

/// `black_box` is an empty `asm!`, which stays; any other becomes a call that the legality check
/// reports if it survives optimisation.
void retargetAssembly(CallInst &call) {
  auto *assembly = cast<InlineAsm>(call.getCalledOperand());
  if (assembly->getAsmString().trim().empty() && call.getType()->isVoidTy() &&
      all_of(call.args(), [](const Use &argument) { return argument->getType()->isPointerTy(); })) {
    std::string constraints;
    for (unsigned i = 0; i < call.arg_size(); ++i)
      constraints += "l,";
    call.setCalledOperand(
        InlineAsm::get(call.getFunctionType(), "", constraints + "~{memory}", true));
  } else {
    call.setCalledOperand(call.getModule()
                              ->getOrInsertFunction("rutile.host-asm", call.getFunctionType())
                              .getCallee());
  }
  call.setAttributes({});
}

void retargetBody(Function &function) {
  // A panic ends the launch, so nothing unwinds.
  for (BasicBlock &block : function)
    if (auto *invoke = dyn_cast<InvokeInst>(block.getTerminator()))
      changeToCall(invoke);
  removeUnreachableBlocks(function);

  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call)
      continue;
    if (call->isInlineAsm())
      retargetAssembly(*call);
    if (!isa<IntrinsicInst>(call)) {
      call->setCallingConv(CallingConv::C);
      call->setTailCallKind(CallInst::TCK_None);
      if (!call->getCalledFunction())
        call->setConvergent();
    } else if (call->getCalledFunction()->getName() == "llvm.x86.sse2.pause") {
      call->eraseFromParent(); // `spin_loop` is only a hint.
    }
  }
}

/// Makes `is_x86_feature_detected!` and its relatives answer no, so that their fallbacks run.
void hideHostFeatures(Module &module) {
  for (GlobalVariable &variable : module.globals()) {
    if (!variable.getName().contains("std_detect6detect5cache5CACHE"))
      continue;
    // In each word of the cache, the top bit says that the others have been filled in.
    uint64_t words = module.getDataLayout().getTypeAllocSize(variable.getValueType()) / 8;
    variable.replaceInitializer(ConstantDataArray::get(
        module.getContext(), ArrayRef(SmallVector<uint64_t>(words, 1ULL << 63))));
    variable.setConstant(true);
    variable.setLinkage(GlobalValue::InternalLinkage);
  }
}

} // namespace

void retarget(Module &module) {
  backend::setTarget(module);
  hideHostFeatures(module);
  for (GlobalAlias &alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (GlobalObject &object : module.global_objects())
    object.setSection("");
  for (Function &function : module) {
    if (!function.isDeclaration())
      retargetBody(function);
    if (!function.isIntrinsic())
      dropHostAttributes(function);
  }
}

void allowContraction(Module &module) {
  for (Function &function : module) {
    if (!function.hasFnAttribute(mayContract))
      continue;
    for (Instruction &instruction : instructions(function))
      if (isa<BinaryOperator, UnaryOperator>(instruction) && isa<FPMathOperator>(instruction) &&
          instruction.getOpcode() != Instruction::FDiv)
        instruction.setHasAllowContract(true);
  }
}

} // namespace rutile::frontend
