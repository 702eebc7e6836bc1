#include "backend/Machine.h"

#include "backend/Panic.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace rutile::backend {
namespace {

constexpr const char *tripleName = "nvptx64-nvidia-cuda";

void setLlvmOption(StringRef name, StringRef value) {
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  if (!option || option->addOccurrence(0, name, value))
    report_fatal_error("LLVM has no option " + name);
}

const Target &nvptx() {
  static const Target *const target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    setLlvmOption("nvptx-short-ptr", "true");
    // A GPU has no library that converts between floats and 128-bit integers.
    setLlvmOption("expand-fp-convert-bits", "64");
    // A rolled loop keeps its arrays in local memory, which costs a GPU far more than code size.
    setLlvmOption("unroll-threshold-aggressive", "1500");
    std::string problem;
    return TargetRegistry::lookupTarget(Triple(tripleName), problem);
  }();
  return *target;
}

/// LLVM 22's straight-line strength reduction miscompiles, among others, Rust's stable sort. No
/// option turns it off, but every optional pass asks the context's gate.
class SkipStrengthReduction : public OptPassGate {
public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef pass, StringRef) const override { return pass != "slsr"; }
};

/// Keeps the back end's errors, which would otherwise end the process.
struct CollectErrors : DiagnosticHandler {
  explicit CollectErrors(std::string &errors) : errors(errors) {}

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    if (info.getSeverity() == DS_Error) {
      raw_string_ostream stream(errors);
      DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

  std::string &errors;
};

/// Keeps `.loc` directives only: with DWARF sections, ptxas would turn its optimisations off.
void reduceToLines(Module &module) {
  stripNonLineTableDebugInfo(module);
  MapVector<DICompileUnit *, DICompileUnit *> replacements;
  for (DICompileUnit *unit : module.debug_compile_units()) {
    replacements[unit] = DICompileUnit::getDistinct(
        module.getContext(), unit->getSourceLanguage(), unit->getFile(), unit->getProducer(), true,
        "", 0, "", DICompileUnit::DebugDirectivesOnly, nullptr, nullptr, nullptr, nullptr, nullptr,
        0, false, false, DICompileUnit::DebugNameTableKind::None, false, "", "");
  }
  DebugInfoFinder finder;
  finder.processModule(module);
  for (DISubprogram *function : finder.subprograms())
    if (DICompileUnit *unit = replacements.lookup(function->getUnit()))
      function->replaceUnit(unit);
  NamedMDNode *list = module.getOrInsertNamedMetadata("llvm.dbg.cu");
  list->clearOperands();
  for (DICompileUnit *unit : make_second_range(replacements))
    list->addOperand(unit);
}

} // namespace

target::PtxVersion ptxVersion(const Options &options) {
  return std::max(options.ptx, target::lowestPtx(options.arch));
}

std::unique_ptr<TargetMachine> createMachine(const Options &options) {
  target::PtxVersion ptx = ptxVersion(options);
  return std::unique_ptr<TargetMachine>(nvptx().createTargetMachine(
      Triple(tripleName), options.arch.str(), "+ptx" + std::to_string(ptx.major * 10 + ptx.minor),
      TargetOptions(), std::nullopt, std::nullopt, CodeGenOptLevel::Aggressive));
}

void setTarget(Module &module) {
  static const std::string layout =
      createMachine({.arch = {70}})->createDataLayout().getStringRepresentation();
  module.setTargetTriple(Triple(tripleName));
  module.setDataLayout(layout);
}

Expected<std::string> emitPtx(Module &module, const Options &options) {
  if (options.lineInfo)
    reduceToLines(module);
  else
    StripDebugInfo(module);
  if (Error failure =
          runPasses(module, "function(rutile-lower-casts,rutile-lower-atomics)", options))
    return failure;
  lowerPanics(module);
  if (options.observer)
    options.observer("lowered", module);

  std::string errors;
  if (raw_string_ostream stream(errors); verifyModule(module, &stream))
    return createStringError("the compiler made invalid code: " + errors);

  std::unique_ptr<TargetMachine> machine = createMachine(options);
  SmallString<0> text;
  raw_svector_ostream stream(text);
  legacy::PassManager passes;
  passes.add(new TargetLibraryInfoWrapperPass(module.getTargetTriple()));
  machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile);

  static SkipStrengthReduction gate;
  LLVMContext &context = module.getContext();
  context.setOptPassGate(gate);
  std::unique_ptr<DiagnosticHandler> handler = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<CollectErrors>(errors));
  passes.run(module);
  context.setDiagnosticHandler(std::move(handler));
  if (!errors.empty())
    return createStringError("this code cannot be compiled for " + options.arch.str() + ": " +
                             errors);
  return std::string(text);
}

} // namespace rutile::backend
