// The passes that make and drop variants; Variants.h says what those are for.
//
//   makeVariants      k                       becomes     k, k$variant1
//   forkVariants      k$variant1              becomes     k$variant1 (cautious), k$variant2
//   joinVariants      k$variant2              goes, if it asks for no more than k$variant1
//   finishVariants    k$variant1(a)           becomes     k$variant1(a, what the host computes)
//
// A kernel gets a variant if it has checks, divisions or slices to gain from, and if its launch
// sets up nothing but its arguments. A launch that misses one condition loses all of a variant,
// which is why a cautious one (Launch.h) stays beside the one that asks for more.
//
// These are sound because a new variant is an exact copy, and the kernel itself always stays, so
// any variant can go.
#include "backend/launch/Variants.h"

#include "backend/Passes.h"
#include "backend/checks/Checks.h"
#include "backend/idioms/LongFunctions.h"
#include "backend/indices/Addresses.h"
#include "ir/Calls.h"
#include "ir/KernelContract.h"
#include "ir/Rewrite.h"
#include "target/Features.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace rutile::backend {
namespace {

/// A variant doubles a kernel's build time. It must stand to save one instruction in so many.
constexpr double leastShare = 1.0 / 100;
constexpr size_t maxInstructions = 30'000;
/// What a GPU takes in all parameters, less the room for a variant's own.
constexpr uint64_t maxParameterBytes = target::maxParameterBytes - 8 * (launch::maxArguments + 1);

/// Whether launches set up more of the function than its arguments, or its time goes elsewhere.
bool isSpecial(Function &kernel) {
  uint64_t bytes = 0;
  for (Argument &argument : kernel.args())
    bytes = alignTo(bytes, argument.getParamAlign().valueOrOne()) +
            alignTo(std::max<uint64_t>(
                        argument.getPassPointeeByValueCopySize(kernel.getDataLayout()), 8),
                    8);
  return bytes > maxParameterBytes || KernelContract::readFrom(kernel).cluster[0] != 0 ||
         kernel.hasFnAttribute(InlineConstants::FunctionInlineCostMultiplierAttributeName) ||
         any_of(instructionsOf<CallInst>(kernel), [](CallInst *call) {
           if (call->isInlineAsm() || isa<IntrinsicInst>(call) || isPanic(call))
             return false;
           return !call->getCalledFunction() || call->getCalledFunction()->isDeclaration();
         });
}

/// A guess at the instructions that a variant would save for this one.
double savingAt(Instruction &instruction) {
  if (instruction.isTerminator())
    return Check::at(*instruction.getParent()) ? 3 : 0;
  if (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)))
    return 12;
  if (auto *copy = dyn_cast<MemTransferInst>(&instruction))
    return sliceOf(copy->getRawSource()) || sliceOf(copy->getRawDest()) ? 16 : 0;
  if (Value *address = getLoadStorePointerOperand(&instruction))
    return sliceOf(address) ? 2 : 0;
  return isa<ICmpInst>(instruction) && instruction.getOperand(0)->getType()->isIntegerTy(64);
}

bool wouldGain(Function &kernel) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  double all = 0, saved = 0;
  for (BasicBlock &block : kernel) {
    double weight = onlyPanics(&block) ? 0 : 1 << 2 * std::min(loops.getLoopDepth(&block), 4U);
    for (Instruction &instruction : block) {
      all += weight;
      saved += weight * savingAt(instruction);
    }
  }
  return saved > leastShare * all;
}

void addParameters(Function &variant, ArrayRef<launch::Step> program) {
  SmallVector<Type *> types(variant.getFunctionType()->params());
  size_t own = types.size();
  types.append(
      count_if(program, [](const launch::Step &step) { return step.op == launch::Op::Argument; }),
      Type::getInt64Ty(variant.getContext()));
  if (types.size() == own)
    return;
  SmallVector<std::pair<CallInst *, size_t>> uses;
  for (CallInst *call : instructionsOf<CallInst>(variant)) {
    StringRef name = calleeName(*call);
    if (size_t index = 0; name.consume_front(argumentPrefix) && !name.consumeInteger(10, index))
      types[uses.emplace_back(call, own + index).second] = call->getType();
  }
  Function &longer = *retype(variant, FunctionType::get(variant.getReturnType(), types, false));
  for (auto [call, number] : uses)
    replaceAndErase(*call, longer.getArg(number));
}

/// Of a kernel's variant, given the kernel or any of its variants.
std::string symbolOf(const Function &relative, unsigned number) {
  return (Twine(launch::kernelOf(relative.getName())) + launch::variantMark + Twine(number)).str();
}

} // namespace

SmallVector<Function *> variantsIn(Module &module) {
  return SmallVector<Function *>(make_pointer_range(make_filter_range(module, isVariant)));
}

Function &copyAsVariant(Function &original) {
  ValueToValueMapTy copies;
  Function &variant = *CloneFunction(&original, copies);
  unsigned number = 1;
  while (original.getParent()->getFunction(symbolOf(original, number)))
    ++number;
  variant.setName(symbolOf(original, number));
  if (!isVariant(variant))
    variant.addFnAttr(programAttribute, "");
  return variant;
}

void makeVariants(Module &module) {
  // Dynamic shared memory is sized for one function, by its handle.
  SmallPtrSet<Function *, 4> sized;
  for (GlobalVariable &variable : module.globals())
    if (variable.isDeclaration() && variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED)
      sized.insert_range(usersOf(variable));
  for (Function *kernel : SmallVector<Function *>(make_pointer_range(module)))
    if (isKernel(*kernel) && !kernel->isDeclaration() && !isVariant(*kernel) &&
        !sized.contains(kernel) && !isSpecial(*kernel)) {
      Function &variant = copyAsVariant(*kernel);
      if (!rejoinParts(variant, maxInstructions) || isSpecial(variant) || !wouldGain(variant))
        variant.eraseFromParent();
    }
}

void forkVariants(Module &module) {
  for (Function *variant : variantsIn(module)) {
    copyAsVariant(*variant);
    variant->addFnAttr(cautiousAttribute);
  }
}

void joinVariants(Module &module) {
  for (Function *variant : variantsIn(module))
    if (!variant->hasFnAttribute(cautiousAttribute) &&
        programOf(*variant) == programOf(*module.getFunction(symbolOf(*variant, 1))))
      variant->eraseFromParent();
  for (Function *variant : variantsIn(module))
    if (isTooLongAgain(*variant))
      variant->eraseFromParent();
}

Function &usualVariantOf(Function &kernel) {
  Function *usual = &kernel;
  for (unsigned number : {1, 2})
    if (Function *variant = kernel.getParent()->getFunction(symbolOf(kernel, number));
        variant && std::ranges::count(launch::readProgram(programOf(*variant)), launch::Op::Coarsen,
                                      &launch::Step::op) == 0)
      usual = variant;
  return *usual;
}

void finishVariants(Module &module) {
  for (Function *variant : variantsIn(module)) {
    // Without a condition or an argument, it is the kernel again.
    if (std::vector program = launch::readProgram(programOf(*variant)); program.empty())
      variant->eraseFromParent();
    else
      addParameters(*variant, program);
  }
}

std::vector<Variant> variantsOf(const Module &module) {
  std::vector<Variant> all;
  for (const Function &variant : make_filter_range(module, isVariant))
    all.push_back({variant.getName().str(), programOf(variant)});
  std::ranges::sort(all, std::greater(), &Variant::symbol);
  return all;
}

} // namespace rutile::backend
