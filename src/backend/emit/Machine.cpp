#include "backend/emit/Machine.h"

#include "ir/Debug.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace rutile::backend {
namespace {

constexpr const char *tripleName = "nvptx64-nvidia-cuda";

/// The first three make calls of panics and atomic operations, which the next ones lower.
constexpr StringLiteral lowering = R"(
  rutile-place-thread-locals, rutile-state-memory-needs, rutile-lower-formatted-panics,
  function(rutile-lower-casts, rutile-lower-atomics), rutile-lower-panics,
  rutile-pass-structs-as-words, rutile-avoid-linker-bugs, rutile-break-static-cycles)";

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
    // A debugger's variables stay in the frame, and PTX can describe no other place.
    setLlvmOption("instcombine-lower-dbg-declare", "0");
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

template <bool (*Change)(Function &)>
struct Step : FunctionPass {
  static inline char id;
  Step() : FunctionPass(id) {}

  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }
  bool runOnFunction(Function &function) override { return Change(function); }
};

/// The back end's own passes make masked loads and undefined values, up to the selection of
/// instructions.
struct EmittingPasses : legacy::PassManager {
  explicit EmittingPasses(bool defines) : defines(defines) {}

  void add(Pass *pass) override {
    if (pass->getPassName().contains("Instruction Selection")) {
      legacy::PassManager::add(new Step<makeLoadsExact>);
      if (defines)
        legacy::PassManager::add(new Step<defineUndefined>);
    }
    legacy::PassManager::add(pass);
  }

  bool defines;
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

/// LLVM knows neither Rubin nor PTX after 9.0. Both only add to what it does know, so it writes
/// for the nearest that it has, and `nameTarget` mends the header.
target::Arch archForLlvm(target::Arch arch) {
  using enum target::Variant;
  return arch.sm == 107 ? target::Arch{103, arch.variant == Plain ? Plain : Family} : arch;
}

target::PtxVersion ptxForLlvm(const Options &options) {
  return std::min(ptxVersion(options), target::PtxVersion{9, 0});
}

void nameTarget(std::string &ptx, const Options &options) {
  auto header = [](target::PtxVersion version, target::Arch arch) {
    return ".version " + version.str() + "\n.target " + arch.str();
  };
  std::string written = header(ptxForLlvm(options), archForLlvm(options.arch));
  assert(ptx.find(written) != ptx.npos && "LLVM has written the header that it was asked for");
  ptx.replace(ptx.find(written), written.size(), header(ptxVersion(options), options.arch));
}

} // namespace

target::PtxVersion ptxVersion(const Options &options) {
  return std::max(options.ptx, target::lowestPtx(options.arch));
}

std::unique_ptr<TargetMachine> createMachine(const Options &options) {
  target::PtxVersion ptx = ptxForLlvm(options);
  return std::unique_ptr<TargetMachine>(nvptx().createTargetMachine(
      Triple(tripleName), archForLlvm(options.arch).str(),
      "+ptx" + std::to_string(ptx.major * 10 + ptx.minor), TargetOptions(), std::nullopt,
      std::nullopt, CodeGenOptLevel::Aggressive));
}

void setTarget(Module &module) {
  static const std::string layout =
      createMachine({.arch = {70}})->createDataLayout().getStringRepresentation();
  module.setTargetTriple(Triple(tripleName));
  module.setDataLayout(layout);
}

Expected<std::string> emitPtx(Module &module, const Options &options) {
  bool debug = module.getModuleFlag(debugFlag);
  if (debug)
    prepareForDebugger(module);
  else if (options.lineInfo)
    reduceToLines(module);
  else
    StripDebugInfo(module);
  cantFail(runPasses(module, lowering, options));
  if (options.observer)
    options.observer("lowered", module);

  std::string errors;
  if (raw_string_ostream stream(errors); verifyModule(module, &stream))
    return createStringError("the compiler made invalid code: " + errors);

  std::unique_ptr<TargetMachine> machine = createMachine(options);
  if (debug)
    machine->setOptLevel(CodeGenOptLevel::None);
  SmallString<0> text;
  raw_svector_ostream stream(text);
  EmittingPasses passes(!options.light);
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
  std::string ptx = avoidAssemblerBugs(text);
  closeStaticCycles(ptx);
  nameTarget(ptx, options);
  return ptx;
}

} // namespace rutile::backend
