#include "compile/Images.h"

#include "backend/Backend.h"
#include "backend/idioms/LongFunctions.h"
#include "backend/launch/Variants.h"
#include "build/Cache.h"
#include "bundle/Bundle.h"
#include "compile/Blame.h"
#include "compile/LinkedCode.h"
#include "compile/Narrow.h"
#include "compile/Remarks.h"
#include "frontend/Passes.h"
#include "frontend/intrinsics/Requirement.h"
#include "ir/Calls.h"
#include "ir/Diagnose.h"
#include "ir/Effects.h"
#include "ir/KernelContract.h"
#include "support/Error.h"
#include "target/TensorMapFence.h"
#include "toolkit/Assemble.h"
#include "toolkit/Toolkit.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <deque>

using namespace llvm;

namespace rutile::compile {
namespace {

std::string identityOf(const Path &program) {
  return formatv("{0:x-}{1:x-}", std::filesystem::file_size(program),
                 std::filesystem::last_write_time(program).time_since_epoch().count());
}

bool isIntact(const std::string &bytes) {
  try {
    return !bundle::Bundle(bytes).sections().empty();
  } catch (const Error &) {
    return false;
  }
}

llvm::Error checkPtxVersion(Module &module, target::PtxVersion most) {
  for (auto &[call, needs] : frontend::requirementsIn(module))
    if (needs.ptx > most)
      return errorAt(*call,
                     "`" + needs.operation + "` needs PTX " + needs.ptx.str() + ", but PTX " +
                         most.str() + " was asked for",
                     "raise `--ptx`, or leave it out to get the lowest that works");
  return llvm::Error::success();
}

/// ptxas takes a kernel and its callees as one, with memory that grows faster than their size: the
/// `regex` crate needs over 15 GB that way, and 3 GB function by function. That way makes calls
/// dearer, so it is only for kernels whose callees have more instructions than this, or are the
/// parts of a long function.
constexpr size_t mostCalledInstructions = 60'000;

bool callsVeryMuch(Module &module) {
  if (any_of(module, backend::isPart))
    return true;
  if (module.getInstructionCount() <= mostCalledInstructions)
    return false;
  Calls calls(module);
  return any_of(module, [&](Function &root) {
    if (!isEntryPoint(root))
      return false;
    Functions reached = calls.callees[&root];
    size_t count = 0;
    for (size_t i = 0; i < reached.size(); ++i) {
      count += reached[i]->getInstructionCount();
      reached.insert_range(calls.callees[reached[i]]);
    }
    return count > mostCalledInstructions;
  });
}

class ImageCompiler {
public:
  ImageCompiler(const frontend::DeviceCode &code, const Request &request, const Observer &observer)
      : code(code), request(request), settings(request.settings), observer(observer) {
    // Where nobody asked for cubins, the driver can stand in for a missing toolkit.
    if (settings.chosen || settings.materializeCubin)
      toolkit = toolkit::toolkitVersion();
    else if (!settings.archs.empty())
      toolkit = attempt(toolkit::toolkitVersion).value_or(0);
  }

  Expected<std::vector<std::string>> run() {
    std::vector<target::Arch> archs = settings.archs;
    if (archs.empty())
      archs.push_back(LinkedCode::oldestArch(settings));
    for (size_t i = 0; i < archs.size(); ++i) {
      std::string &bytes = images[archs[i]];
      if (llvm::Error failure = cached(archs[i]).moveInto(bytes))
        return failure;
      bundle::Bundle made(bytes);
      for (const bundle::Section *absent : made.findAll(bundle::Kind::Absent)) {
        target::Arch needs = target::parseArch(absent->bytes);
        absences[std::string(absent->name)].push_back(archs[i]);
        if (mayAdd(needs) && !is_contained(archs, needs))
          archs.push_back(needs);
      }
    }
    if (llvm::Error failure = checkEachKernelHasAnImage())
      return failure;

    std::vector<std::string> kept;
    for (auto &[arch, bytes] : images)
      if (settings.chosen || !isEmpty(bytes))
        kept.push_back(std::move(bytes));
    return kept;
  }

private:
  /// A fleet's plan has plain architectures, since it is made before the kernels are known.
  bool mayAdd(target::Arch needs) const {
    if (settings.ptx && lowestPtx(needs) > *settings.ptx)
      return false;
    return !settings.chosen || (needs.variant != target::Variant::Plain &&
                                any_of(settings.fleet, [&](const target::Machine &machine) {
                                  return ptxCompilesFor(needs, machine.sm);
                                }));
  }

  /// Not if what the build names, or its ptxas, is from before that instruction.
  bool fencesTensorMaps(target::Arch arch) const {
    auto lacksIt = [](const std::optional<target::Release> &release) {
      return release && release->ptx < bundle::tensorMapFencePtx;
    };
    return settings.ptx.value_or(bundle::tensorMapFencePtx) >= bundle::tensorMapFencePtx &&
           (settings.driver.empty() ||
            !lacksIt(target::Machine{.driver = settings.driver}.release(0))) &&
           !(getsCubin(arch) && lacksIt(target::releaseOfCuda(toolkit)));
  }

  bool isEmpty(const std::string &bytes) const {
    bundle::Bundle made(bytes);
    return all_of(*code.module, [&](const Function &function) {
      return !isEntryPoint(function) || made.find(bundle::Kind::Absent, function.getName());
    });
  }

  llvm::Error checkEachKernelHasAnImage() const {
    auto isLost = [&](const Function &function) {
      auto found = absences.find(function.getName().str());
      return found != absences.end() && found->second.size() == images.size();
    };
    if (none_of(*code.module, isLost))
      return llvm::Error::success();
    // Compiled alone for the newest architecture, they are refused at the lines that need more.
    std::unique_ptr<Module> module = CloneModule(*code.module);
    for (Function &function : *module)
      if (isEntryPoint(function) && !isLost(function))
        function.deleteBody();
    target::Arch arch = images.rbegin()->first;
    resolveTarget(*module, arch);
    declareLinked(*module);
    backend::optimise(*module, optionsFor(arch));
    return frontend::checkLegality(*module, arch);
  }

  backend::Options optionsFor(target::Arch arch) const {
    return {.arch = arch, .lineInfo = settings.lineInfo, .observer = observer};
  }

  bool getsCubin(target::Arch arch) const { return toolkit && makesCubins(toolkit, arch); }

  void warn(const Diagnostic &warning) {
    warned = true;
    request.warn(warning);
  }

  toolkit::SourceInfo sourceInfo() const {
    if (settings.deviceDebug)
      return toolkit::SourceInfo::Full;
    return settings.lineInfo ? toolkit::SourceInfo::Lines : toolkit::SourceInfo::None;
  }

  void declareLinked(Module &module) const {
    for (Function &function : module)
      if (isForeign(function) && linked.mayDefine(function.getName().str()))
        function.addFnAttr(linkedAttribute);
  }

  /// Merges the linked PTX into `ptx`, and gives the version that it then has.
  target::PtxVersion addLinked(std::string &ptx, target::PtxVersion version,
                               target::Arch arch) const {
    if (!linked.binaries.empty() && !getsCubin(arch))
      throw Error("`" + linked.binaries.front().string() +
                  "` can only be linked into a cubin, and no toolkit here makes one for " +
                  arch.str() + "; choose another `--arch`");
    if (linked.ptx.empty())
      return version;
    ptx::MergedPtx merged = linked.addTo(std::move(ptx));
    if (settings.ptx && merged.version > *settings.ptx)
      throw Error("the files in `link` need PTX " + merged.version.str() + ", but PTX " +
                  settings.ptx->str() + " was asked for; raise `--ptx`, or use an older nvcc");
    ptx = std::move(merged.text);
    return merged.version;
  }

  std::unique_ptr<Module> optimised(const backend::Options &options) const {
    std::unique_ptr<Module> module = CloneModule(*code.module);
    if (settings.uncheckedIndexing)
      for (Function &function : *module)
        if (isKernel(function))
          KernelContract{.uncheckedIndexing = true}.writeTo(function);
    resolveTarget(*module, options.arch);
    declareLinked(*module);
    backend::optimise(*module, options);
    return module;
  }

  /// Compiles again, since writing PTX has used the module up.
  llvm::Error explain(const toolkit::PtxRefused &refusal, backend::Options options) const {
    options.observer = nullptr;
    std::unique_ptr<Module> module = optimised(options);
    leaveOutUnsupported(*module, options.arch);
    if (llvm::Error failure = blameInlinePtx(*module, options))
      return failure;
    return error(refusal.what(), "");
  }

  static std::set<std::string> spillingIn(const toolkit::Assembled &assembled) {
    std::set<std::string> symbols;
    for (const auto &[symbol, resources] : toolkit::parseResources(assembled.resources))
      if (resources.spillStores != 0)
        symbols.insert(symbol);
    return symbols;
  }

  static std::string sassWithLines(Module &module, backend::Options options) {
    options.lineInfo = true;
    options.observer = nullptr;
    std::string ptx = cantFail(backend::emitPtx(module, options));
    return toolkit::disassemble(
        toolkit::assemble(ptx, options.arch, toolkit::SourceInfo::Lines).cubin);
  }

  Expected<std::string> compile(target::Arch arch) {
    request.progress("kernels for " + arch.str());
    backend::Options options = optionsFor(arch);
    std::unique_ptr<Module> module = optimised(options);
    std::vector<Absence> absent = leaveOutUnsupported(*module, arch);
    if (llvm::Error failure = frontend::copySharedTables(*module))
      return failure;
    if (llvm::Error failure = frontend::checkLegality(*module, arch))
      return failure;
    if (settings.ptx)
      if (llvm::Error failure = checkPtxVersion(*module, *settings.ptx))
        return failure;
    for (const Diagnostic &warning : frontend::findDivergentBarriers(*module))
      warn(warning);
    options.ptx = settings.ptx.value_or(frontend::requirements(*module).ptx);
    const target::PtxVersion withoutFences = backend::ptxVersion(options);
    if (fencesTensorMaps(arch))
      frontend::fenceTensorMaps(*module);
    options.ptx = std::max(options.ptx, frontend::requirements(*module).ptx);
    std::optional<Remarks> remarks;
    if (settings.remarks)
      remarks.emplace(*module);
    keepUserLines(*module);
    options.inParts =
        !settings.link.empty() || (callsVeryMuch(*module) && attempt(toolkit::findNvJitLink));
    std::vector<backend::Variant> variants = backend::variantsOf(*module);
    std::unique_ptr<Module> spare = remarks ? CloneModule(*module) : nullptr;
    Expected<std::string> ptx = backend::emitPtx(*module, options);
    if (!ptx)
      return ptx.takeError();
    target::PtxVersion version = addLinked(*ptx, backend::ptxVersion(options), arch);

    if (!request.stages.empty())
      writeStage(request.stages, arch.str() + ".ptx", *ptx);
    std::vector<bundle::Section> sections;
    if (linked.binaries.empty())
      sections.push_back(
          {bundle::Kind::Ptx, "", *ptx, arch, linked.ptx.empty() ? withoutFences : version});
    toolkit::Assembled assembled;
    std::string maker = std::to_string(toolkit);
    if (getsCubin(arch)) {
      request.progress("a cubin for " + arch.str());
      try {
        assembled = options.inParts ? linkCubin(*ptx, linked.binaries, arch, sourceInfo())
                                    : toolkit::assemble(*ptx, arch, sourceInfo());
      } catch (const toolkit::PtxRefused &refusal) {
        return explain(refusal, options);
      }
      if (!request.stages.empty() && attempt(toolkit::findCudaTool, "nvdisasm"))
        writeStage(request.stages, arch.str() + ".sass", toolkit::disassemble(assembled.cubin));
      sections.push_back({bundle::Kind::Cubin, maker, assembled.cubin, arch});
      sections.push_back({bundle::Kind::Resources, "", assembled.resources, arch});
    }
    if (std::set<std::string> spilling = spillingIn(assembled);
        remarks && !spilling.empty() && !options.inParts &&
        attempt(toolkit::findCudaTool, "nvdisasm"))
      remarks->addSpills(sassWithLines(*spare, options), spilling);
    std::string encodedRemarks = remarks ? remarks->encode() : "";
    if (remarks)
      sections.push_back({bundle::Kind::Remarks, "", encodedRemarks, arch});
    for (const backend::Variant &variant : variants)
      sections.push_back({bundle::Kind::Variant, variant.symbol, variant.program, arch});
    std::deque<std::string> needs;
    for (const Absence &absence : absent)
      sections.push_back(
          {bundle::Kind::Absent, absence.symbol, needs.emplace_back(absence.needs.str()), arch});
    return bundle::write(sections);
  }

  Expected<std::string> cached(target::Arch arch) {
    if (settings.materializeCubin && !getsCubin(arch))
      throw Error("`--materialize-cubin` was given, but CUDA " + target::cudaName(toolkit) +
                  " makes no cubins for " + arch.str() +
                  "; set RUTILE_CUDA_HOME to a toolkit that does, or drop the flag");
    linked = LinkedCode::gather(settings, arch, request.cache);
    for_each(linked.files, request.dependsOn);
    // The fingerprint leaves out the very lines that `lineInfo` and `remarks` keep.
    if (request.cache.empty() || settings.lineInfo || settings.remarks || observer)
      return compile(arch);
    build::Cache cache(request.cache);
    std::string key = code.fingerprint + linked.digest() + "-" + arch.str() + "-" +
                      (settings.ptx ? settings.ptx->str() + "-" : "") +
                      (fencesTensorMaps(arch) ? "" : "unfenced-") +
                      (settings.uncheckedIndexing ? "unchecked-" : "") +
                      identityOf(ownExecutable()) +
                      (getsCubin(arch) ? identityOf(toolkit::findCudaTool("ptxas")) : "");
    if (std::optional<std::string> kept = cache.get(key); kept && isIntact(*kept))
      return std::move(*kept);
    Expected<std::string> made = compile(arch);
    // A warning must come again at the next build.
    if (made && !warned)
      cache.put(key, *made);
    return made;
  }

  const frontend::DeviceCode &code;
  const Request &request;
  const build::Settings &settings;
  const Observer &observer;
  /// The release of ptxas; zero for no cubins.
  int toolkit = 0;
  bool warned = false;
  LinkedCode linked; ///< For the architecture at hand.
  std::map<target::Arch, std::string> images;
  /// For each symbol, the architectures whose images lack it.
  std::map<std::string, std::vector<target::Arch>> absences;
};

} // namespace

void writeStage(const Path &folder, const std::string &name, std::string_view text) {
  static int count = 0;
  writeFile(folder / (std::to_string(++count) + "-" + name), text);
}

Expected<std::vector<std::string>> compileImages(const frontend::DeviceCode &code,
                                                 const Request &request, const Observer &observer) {
  return ImageCompiler(code, request, observer).run();
}

} // namespace rutile::compile
