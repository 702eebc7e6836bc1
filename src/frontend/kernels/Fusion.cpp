// Where `a * b + c` may be one operation with one rounding. Rust rounds twice, so it is only where
// somebody asks: with the `fmad` option of a kernel or a tile entry, or with `--fmad`.
//
// An option is a call of `void __rutile_fmad()` in the entry that our macros write, direct or
// through functions of our crates. It covers the entry and what that calls, as far as the code is
// the workspace's or the kernel's own crate's. `--fmad` covers all of the workspace's code.
//
// Other crates may count on each rounding, as libm does, and are never touched. Code of std and of
// our crates, such as `<f32 as Mul>::mul`, counts as the code that called it. A closure of
// the workspace's is covered even if another crate's generic code calls it. rustc has inlined
// much already, so whose code an instruction is comes from its source location.
//
// A helper may serve a kernel that asks and one that does not, and std's operators serve the
// workspace and libm alike. So the calls that may fuse lead to copies, and no other result changes:
//
//   #[kernel(fmad)] a -> dot' -> <f32 as Mul>::mul'        fmul contract
//   #[kernel]       b -> dot  -> <f32 as Mul>::mul         fmul
#include "frontend/Passes.h"

#include "frontend/link/Link.h"
#include "ir/Calls.h"
#include "ir/Diagnose.h"
#include "ir/Rewrite.h"
#include "tile/entry/Abi.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

using namespace llvm;

namespace rutile::frontend {
namespace {

bool isProductOrSum(const Instruction &instruction) {
  return is_contained<unsigned>(
      {Instruction::FMul, Instruction::FAdd, Instruction::FSub, Instruction::FNeg},
      instruction.getOpcode());
}

bool isTileOperation(const Instruction &instruction) {
  return calleeName(instruction).starts_with("__rutile_tile_");
}

/// The crate whose source an instruction stands for; empty if that is up to the function's caller.
StringRef authorOf(const Instruction &instruction) {
  for (const DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt())
    if (!isLibrarys(*at->getScope()))
      return crateOf(*at->getScope());
  const DISubprogram *function = instruction.getFunction()->getSubprogram();
  return function && !isLibrarys(*function) ? crateOf(*function) : "";
}

/// The entries that call `marker`, by their crates.
void findAskers(Function &marker, MapVector<StringRef, Functions> &askers) {
  for (User *user : marker.users()) {
    auto &call = cast<CallInst>(*user);
    if (StringRef crate = authorOf(call); !crate.empty())
      askers[crate].insert(call.getFunction());
    else
      findAskers(*call.getFunction(), askers);
  }
}

/// `found`, and the functions that name one of them, however indirectly.
Functions withUsers(Functions found) {
  for (size_t i = 0; i < found.size(); ++i)
    for (User *user : found[i]->users())
      if (auto *instruction = dyn_cast<Instruction>(user))
        found.insert(instruction->getFunction());
  return found;
}

/// The functions in which, or under which, something could fuse.
Functions withArithmetic(Module &module) {
  Functions found;
  for (Function &function : module)
    if (any_of(instructions(function), isProductOrSum) ||
        any_of(instructions(function), isTileOperation))
      found.insert(&function);
  return withUsers(found);
}

class Fuser {
public:
  Fuser(Module &module, StringSet<> crates)
      : crates(std::move(crates)), arithmetic(withArithmetic(module)) {
    for (Function *function : arithmetic)
      if (isAllowed(*function))
        leadingBack.insert(function);
    leadingBack = withUsers(leadingBack);
  }

  bool isAllowed(const Function &function) const {
    const DISubprogram *source = function.getSubprogram();
    return source && !isLibrarys(*source) && crates.contains(crateOf(*source));
  }

  /// Changes `roots` themselves, and copies of what they reach.
  void fuse(ArrayRef<Function *> roots) {
    for (Function *root : roots)
      pending.emplace_back(versions[{root, true}] = root, true);
    while (!pending.empty()) {
      auto [function, callerFuses] = pending.pop_back_val();
      for (Instruction &instruction : instructions(*function)) {
        StringRef author = authorOf(instruction);
        visit(instruction, author.empty() ? callerFuses : crates.contains(author));
      }
    }
  }

private:
  void visit(Instruction &instruction, bool fuses) {
    if (fuses && isProductOrSum(instruction))
      instruction.setHasAllowContract(true);
    if (fuses && isTileOperation(instruction))
      cast<CallInst>(instruction)
          .addFnAttr(Attribute::get(instruction.getContext(), tile::entry::fmadAttribute));
    for (Use &operand : instruction.operands()) {
      auto *callee = dyn_cast<Function>(operand);
      // std's precompiled functions are as they are on the host.
      if (!callee || !arithmetic.contains(callee) || !callee->hasFnAttribute(devicePassAttribute) ||
          !callee->getSubprogram())
        continue;
      bool passesOn = isAllowed(*callee) || (fuses && isLibrarys(*callee->getSubprogram()));
      if (!passesOn && !leadingBack.contains(callee))
        continue;
      Function *&version = versions[{callee, passesOn}];
      if (!version) {
        ValueToValueMapTy copies;
        version = pending.emplace_back(CloneFunction(callee, copies), passesOn).first;
        version->setName(callee->getName() + ".rutile.fmad");
        version->setLinkage(GlobalValue::InternalLinkage);
      }
      operand = version;
    }
  }

  StringSet<> crates;
  Functions arithmetic;
  /// Those of them that lead to a function of `crates`.
  Functions leadingBack;
  /// A function, and whether std's code in it may fuse.
  using Version = std::pair<Function *, bool>;
  std::map<Version, Function *> versions;
  SmallVector<Version> pending;
};

} // namespace

void allowFusionIn(Function &function) {
  for (Instruction &instruction : make_filter_range(instructions(function), isProductOrSum))
    instruction.setHasAllowContract(true);
}

Error allowFusion(Module &module, Fmad fmad, ArrayRef<std::string> inputs) {
  MapVector<StringRef, Functions> askers;
  if (Function *marker = module.getFunction("__rutile_fmad")) {
    findAskers(*marker, askers);
    for (User *call : make_early_inc_range(marker->users()))
      cast<CallInst>(call)->eraseFromParent();
  }
  if (fmad == Fmad::Never || (fmad == Fmad::WhereAsked && askers.empty()))
    return Error::success();

  StringSet<> workspace;
  if (Error failure = workspaceCrates(inputs).moveInto(workspace))
    return failure;
  // The kernel library is a path crate in an installation, and says itself where it may fuse.
  workspace.erase("rutile_kernels");
  for (auto &[crate, entries] : askers) {
    StringSet<> crates = workspace;
    crates.insert(crate);
    Fuser(module, std::move(crates)).fuse(entries.getArrayRef());
  }
  if (fmad == Fmad::Workspace) {
    Fuser fuser(module, std::move(workspace));
    SmallVector<Function *> all;
    for (Function &function : module)
      if (fuser.isAllowed(function))
        all.push_back(&function);
    fuser.fuse(all);
  }
  return Error::success();
}

} // namespace rutile::frontend
