// The order of the passes.
#include "backend/Passes.h"
#include "backend/emit/Machine.h"
#include "backend/idioms/LongFunctions.h"
#include "backend/launch/Launch.h"
#include "backend/loops/Loops.h"
#include "ir/Debug.h"
#include "panic/Panic.h"
#include "panic/Passes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace rutile::backend {
namespace {

using Transform = bool (*)(Function &, FunctionAnalysisManager &);

constexpr std::pair<StringLiteral, Transform> functionPasses[] = {
#define FUNCTION_PASS(name, pass) {name, pass},
#define MODULE_PASS(name, pass)
#include "backend/Passes.def"
    {"rutile-copy-panic-operands", copyPanicOperands},
    {"rutile-define-undefined",
     [](Function &function, FunctionAnalysisManager &) { return defineUndefined(function); }},
};

constexpr StringLiteral keepOuterLoopsName = "rutile-keep-outer-loops";

/// `options` must outlive the result.
StringMap<std::function<void(Module &)>> modulePasses(const Options &options) {
  return {
#define FUNCTION_PASS(name, pass)
#define MODULE_PASS(name, pass) {name, pass},
#include "backend/Passes.def"
      {"rutile-lower-formatted-panics", lowerFormattedPanics},
      {"rutile-lower-panics",
       [&](Module &module) { lowerPanics(module, /*sharesCalls=*/!options.light); }},
      {"rutile-avoid-linker-bugs",
       [&](Module &module) { avoidLinkerBugs(module, options.inParts); }},
  };
}

// In these, `rutile-repeat(a, b)` runs `a`, and if that changes anything `b` and both again.
// `rutile-variants(a)` runs `a` on variants alone, and `rutile-long-functions(a)` on functions
// with very many checks. `rutile-simplify` is LLVM's pipeline for a
// function.

/// After each round of inlining, more of a kernel is in the function that has its contract.
constexpr StringLiteral afterEachCleanUp = R"(
  rutile-kernel-contract, rutile-copy-panic-operands, rutile-mark-read-only, rutile-split-aggregates,
  rutile-thread-jumps, rutile-join-back-edges, rutile-fold-live-lanes, rutile-fold-advances,
  rutile-simplify-back-edges)";

/// Once LLVM has inlined, and unrolled the short loops.
constexpr StringLiteral afterSimplification = R"(
  function(
    rutile-repeat(rutile-inline-into-kernel, rutile-simplify),
    rutile-repeat(rutile-unmerge-copies, rutile-simplify),
    rutile-repeat(rutile-split-locals, rutile-simplify),
    loop-simplify, lcssa,
    rutile-repeat(rutile-unroll-for-registers, rutile-simplify, loop-simplify, lcssa),
    rutile-repeat(rutile-split-overlaps, rutile-simplify), loop-simplify, lcssa,
    rutile-count-strides, rutile-repeat(rutile-select-elements, rutile-simplify),
    rutile-repeat(rutile-convert-switches, early-cse, instcombine<no-verify-fixpoint>, simplifycfg)),
  globaldce,
  rutile-split-long-functions,
  rutile-make-variants,
  function(
    rutile-variants(
      sroa, rutile-limit-sizes, rutile-repeat(rutile-index-pointers, adce, instcombine<no-verify-fixpoint>),
      loop-simplify, rutile-repeat(rutile-prove-no-wrap, rutile-simplify, loop-simplify))),
  rutile-fork-variants, function(rutile-variants(rutile-prove-checks)), rutile-join-variants,
  function(
    rutile-variants(
      rutile-simplify, loop-simplify, rutile-repeat(rutile-speculate-loads, simplifycfg, loop-simplify)),
    rutile-narrow-casts, loop-simplify, rutile-narrow-indices, adce, early-cse,
    rutile-variants(rutile-divide-by-reciprocals),
    instcombine<no-verify-fixpoint>, simplifycfg, loop-simplify, lcssa, loop-mssa(licm)),
  rutile-coarsen,
  function(rutile-variants(simplifycfg, instcombine<no-verify-fixpoint>, early-cse)))";

/// Long loops are not unrolled yet.
constexpr StringLiteral beforeUnrolling = R"(
  rutile-branch-for-switches, loop-simplify, lcssa, rutile-hoist-loop-checks, simplifycfg, instcombine<no-verify-fixpoint>,
  loop-mssa(loop-rotate, licm), loop(indvars), rutile-unroll-strided,
  loop-simplify, lcssa, rutile-unroll-partly, simplifycfg)";

constexpr StringLiteral scheduling = R"(
  function(
    rutile-fold-offsets, early-cse, rutile-raise-loads, rutile-sink-stores,
    rutile-align-slices, rutile-expand-copies,
    rutile-share-loads, adce, rutile-merge-checks, adce, rutile-merge-exits, simplifycfg, rutile-align-slices,
    rutile-branch-for-switches, rutile-guard-divisions, rutile-align-barriers,
    rutile-widen-loads, rutile-overlap-loads, rutile-promote-integers, adce, rutile-pin-instructions),
  rutile-finish-variants,
  globaldce)";

constexpr StringLiteral lightPipeline =
    "always-inline,globaldce,function(sroa,early-cse,rutile-kernel-contract,"
    "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-cse,adce)";

/// Nothing here moves code to another line.
constexpr StringLiteral debugPipeline =
    "cgscc(devirt<4>(inline,function(sroa,early-cse,rutile-kernel-contract,"
    "instcombine<no-verify-fixpoint>,simplifycfg<no-speculate-blocks>,adce))),globaldce";

constexpr unsigned maxRepeats = 4;

template <typename Run>
struct Pass : PassInfoMixin<Pass<Run>> {
  explicit Pass(Run action) : action(std::move(action)) {}

  template <typename Unit>
  PreservedAnalyses run(Unit &unit, AnalysisManager<Unit> &analyses) {
    return action(unit, analyses) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }

  Run action;
};

struct KeepOuterLoops : PassInfoMixin<KeepOuterLoops> {
  static PreservedAnalyses run(Loop &loop, LoopAnalysisManager &, LoopStandardAnalysisResults &,
                               LPMUpdater &) {
    keepOuterLoop(loop);
    return PreservedAnalyses::all();
  }
};

/// LLVM reads no white space in a pipeline.
std::string compact(StringRef pipeline) {
  std::string text = pipeline.str();
  erase_if(text, isSpace);
  return text;
}

using Elements = ArrayRef<PassBuilder::PipelineElement>;

std::string textOf(Elements elements) {
  std::string text;
  for (const PassBuilder::PipelineElement &element : elements)
    text += (text.empty() ? "" : ",") + element.Name.str() +
            (element.InnerPipeline.empty() ? "" : "(" + textOf(element.InnerPipeline) + ")");
  return text;
}

bool parseFunctionPass(PassBuilder &builder, StringRef name, FunctionPassManager &passes,
                       Elements inner) {
  auto parse = [&](Elements elements) {
    FunctionPassManager parsed;
    cantFail(builder.parsePassPipeline(parsed, textOf(elements)));
    return parsed;
  };
  const auto *found = find_if(functionPasses, [&](const auto &pass) { return pass.first == name; });
  if (found != std::end(functionPasses)) {
    passes.addPass(Pass(found->second));
  } else if (name == "rutile-simplify") {
    passes.addPass(builder.buildFunctionSimplificationPipeline(OptimizationLevel::O3,
                                                               ThinOrFullLTOPhase::None));
  } else if ((name == "rutile-variants" || name == "rutile-long-functions") && !inner.empty()) {
    passes.addPass(Pass([own = parse(inner), forVariants = name == "rutile-variants"](
                            Function &function, FunctionAnalysisManager &analyses) mutable {
      return (forVariants ? isVariant(function) : hasTooManyChecks(function)) &&
             !own.run(function, analyses).areAllPreserved();
    }));
  } else if (name == "rutile-repeat" && inner.size() > 1) {
    passes.addPass(Pass([first = parse(inner.front()), rest = parse(inner.drop_front())](
                            Function &function, FunctionAnalysisManager &analyses) mutable {
      unsigned rounds = 0;
      for (; rounds < maxRepeats && !first.run(function, analyses).areAllPreserved(); ++rounds)
        rest.run(function, analyses);
      return rounds != 0;
    }));
  } else {
    return false;
  }
  return true;
}

/// Teaches the builder our passes, and where they go within LLVM's own pipeline.
void extend(PassBuilder &builder, const Options &options) {
  builder.registerPipelineParsingCallback(
      [&](StringRef name, FunctionPassManager &passes, Elements inner) {
        return parseFunctionPass(builder, name, passes, inner);
      });
  builder.registerPipelineParsingCallback([all = modulePasses(options)](
                                              StringRef name, ModulePassManager &passes, Elements) {
    if (all.contains(name))
      passes.addPass(Pass([step = all.at(name)](Module &module, ModuleAnalysisManager &analyses) {
        // Functions may go, and their analyses must go first.
        analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager().clear();
        step(module);
        return true;
      }));
    return all.contains(name);
  });
  builder.registerPipelineParsingCallback([](StringRef name, LoopPassManager &passes, Elements) {
    if (name == keepOuterLoopsName)
      passes.addPass(KeepOuterLoops());
    return name == keepOuterLoopsName;
  });
  auto adding = [&builder](StringRef pipeline) {
    return [&builder, pipeline](auto &passes, auto...) {
      cantFail(builder.parsePassPipeline(passes, compact(pipeline)));
    };
  };
  builder.registerPeepholeEPCallback(adding(afterEachCleanUp));
  builder.registerLateLoopOptimizationsEPCallback(adding(keepOuterLoopsName));
  builder.registerOptimizerEarlyEPCallback(adding(afterSimplification));
  builder.registerVectorizerStartEPCallback(adding(beforeUnrolling));
}

} // namespace

std::vector<StringRef> passNames() {
  static const Options options;
  static const auto all = modulePasses(options);
  std::vector<StringRef> names{keepOuterLoopsName};
  append_range(names, all.keys());
  append_range(names, make_first_range(functionPasses));
  return names;
}

Error runPasses(Module &module, StringRef pipeline, const Options &options) {
  Options resolved = options;
  resolved.arch.sm = std::max(options.arch.sm, 70);
  std::unique_ptr<TargetMachine> machine = createMachine(resolved);
  // Threads are a GPU's vector lanes. The back end joins neighbouring loads and stores itself.
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = false;

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(machine.get(), tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  extend(builder, options);

  ModulePassManager passes;
  if (Error failure = builder.parsePassPipeline(passes, compact(pipeline)))
    return failure;
  passes.run(module, modules);
  return Error::success();
}

void optimise(Module &module, const Options &options) {
  auto stage = [&](StringRef name, StringRef pipeline) {
    cantFail(runPasses(module, pipeline, options));
    if (options.observer)
      options.observer(name, module);
  };
  setTarget(module);
  if (options.light)
    return stage("optimised", lightPipeline);
  if (module.getModuleFlag(debugFlag))
    return stage("optimised", debugPipeline);
  stage("optimised", "rutile-limit-inlining,rutile-keep-roots-behind-tests,"
                     "function(rutile-kernel-contract,rutile-join-back-edges),default<O3>");
  stage("scheduled", scheduling);
}

} // namespace rutile::backend
