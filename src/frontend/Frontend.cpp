#include "frontend/Frontend.h"

#include "backend/Backend.h"
#include "frontend/kernels/TileEntries.h"
#include "frontend/link/Link.h"
#include "ir/Debug.h"
#include "panic/Panic.h"
#include "panic/Passes.h"

#include <llvm/IR/Constants.h>
#include <llvm/Support/FormatVariadic.h>

using namespace llvm;

namespace rutile::frontend {
namespace {

/// How many pointers deep a panic takes its arguments by value.
constexpr unsigned maxCapturedLevels = 6;

/// Inlines what must be inlined and folds it; nothing here copies or merges a call.
void fold(Module &module) {
  cantFail(backend::runPasses(
      module, "always-inline,globaldce,function(sroa,instcombine<no-verify-fixpoint>)"));
}

void dropUnreachable(Module &module) {
  cantFail(backend::runPasses(module, "function(adce),globaldce"));
}

/// Every step that turns linked host bitcode into device code, in order.
Error legalise(Module &module, ArrayRef<std::string> inputs, const Options &options) {
  auto stage = [&](StringRef name) {
    if (options.observer)
      options.observer(name, module);
  };
  stage("linked");

  keepVariables(module, isForDebugger(module));
  retarget(module);
  provideSystemServices(module);
  definePrinting(module);
  definePanics(module);
  if (Error failure = linkLibraries(module, options.findLibdevice))
    return failure;
  if (Error failure = allowFusion(module, options.fmad, inputs))
    return failure;
  if (Error failure = lowerIntrinsics(module))
    return failure;
  if (Error failure = placeSharedStatics(module))
    return failure;
  if (Error failure = placeConstantStatics(module))
    return failure;
  // Before any inlining, which would turn the attributes into metadata.
  stripExclusiveAccess(module);
  stage("retargeted");

  if (!isForDebugger(module))
    cantFail(backend::runPasses(module, "function(rutile-long-functions(sroa,instsimplify)),"
                                        "rutile-split-long-functions"));
  fold(module);
  placeSharedParameters(module);
  if (Error failure = checkHostStatics(module, inputs))
    return failure;
  if (Error failure = lowerAssembly(module))
    return failure;
  markUnrolledLoops(module);
  unpackPanicArguments(module);
  do
    fold(module);
  while (unpackPanicArguments(module));
  resolvePanicMessages(module);
  for (unsigned level = 0; level < maxCapturedLevels && capturePanicArguments(module); ++level)
    cantFail(backend::runPasses(module, "globaldce,function(dce,sroa,instsimplify)"));
  stage("folded");
  return Error::success();
}

/// Makes a module's text independent of where its source stands, and gives its fingerprint.
std::string finish(Module &module, DeviceCode &code) {
  dropUnreachable(module);
  canonicalise(module);
  SiteTable table{.sites = extractPanicSites(module)};
  dropUnreachable(module);
  canonicalise(module);
  std::string hash = fingerprint(module);
  table.id = std::stoull(hash.substr(0, 16), nullptr, 16);
  module.addModuleFlag(Module::Override, locationsFlag,
                       ConstantInt::get(Type::getInt64Ty(module.getContext()), table.id));
  code.siteTables.push_back(std::move(table));
  return hash;
}

Error takeTileEntry(Module &entry, DeviceCode &code) {
  std::string signature = takeSignature(entry);
  compileMessages(entry);
  dropUnreachable(entry);
  if (Error failure = refusePrinting(entry))
    return failure;
  if (Error failure = checkTileEntry(entry))
    return failure;
  finish(entry, code);
  if (Error failure = packTileEntry(entry).moveInto(code.tileEntries.emplace_back()))
    return failure;
  code.tileEntries.back().signature = std::move(signature);
  return Error::success();
}

Error takeTileEntries(Module &module, DeviceCode &code) {
  Error failures = Error::success();
  SmallVector<Function *> roots;
  for (Function &function : module)
    if (function.hasExternalLinkage() && function.getName().contains(tileRoot))
      roots.push_back(&function);
  for (Function *root : roots) {
    std::unique_ptr<Module> entry = copyTileEntry(*root);
    root->setLinkage(GlobalValue::InternalLinkage);
    dropUnreachable(*entry);
    failures = joinErrors(std::move(failures), takeTileEntry(*entry, code));
  }
  return failures;
}

} // namespace

Expected<DeviceCode> prepare(ArrayRef<std::string> inputs, const Options &options,
                             LLVMContext &context) {
  Expected<std::unique_ptr<Module>> linked = linkCrates(inputs, context);
  if (!linked)
    return linked.takeError();
  Module &module = **linked;
  if (Error failure = legalise(module, inputs, options))
    return failure;

  DeviceCode code;
  if (Error failure = takeTileEntries(module, code))
    return failure;
  useNativeHalves(module);
  joinReductions(module);
  flattenFilters(module);
  Expected<json::Array> kernels = buildKernels(module);
  if (!kernels)
    return kernels.takeError();
  code.kernels = formatv("{0}", json::Value(std::move(*kernels)));
  exportDeviceFunctions(module);
  keepSharedOutOfTables(module);
  compileMessages(module);
  if (isForDebugger(module))
    module.addModuleFlag(Module::Override, debugFlag, 1);
  fold(module);
  code.fingerprint = finish(module, code);
  if (options.observer)
    options.observer("kernels", module);
  if (any_of(module, [](const Function &function) { return !function.isDeclaration(); }))
    code.module = std::move(*linked);
  return code;
}

} // namespace rutile::frontend
