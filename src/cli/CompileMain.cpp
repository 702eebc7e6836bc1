// rutile-compile: turns the bitcode of a program's crates into an object file with its bundle.
#include "bundle/Elf.h"
#include "compile/Compile.h"
#include "frontend/Diagnose.h"

#include <llvm/Support/CommandLine.h>

using namespace llvm;

namespace {

cl::OptionCategory category("Rutile");
cl::list<std::string> inputs(cl::Positional, cl::OneOrMore, cl::desc("<bitcode and rlibs>"),
                             cl::cat(category));
cl::opt<std::string> objectFile("object", cl::Required, cl::desc("The object file to write"),
                                cl::cat(category));
cl::opt<std::string> cache("cache", cl::desc("A folder for compiled images"), cl::cat(category));
cl::opt<bool> asJson("json", cl::desc("Write errors as rustc's JSON"), cl::cat(category));

void reportFatal(void *, const char *reason, bool) {
  rutile::Diagnostic{.message = std::string("the kernels cannot be compiled: ") + reason,
                     .help = "this is a gap in Rutile; please report it with the kernel's source"}
      .print(asJson);
  std::_Exit(1);
}

} // namespace

int main(int argc, char **argv) try {
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(argc, argv, "Rutile's kernel compiler\n");
  install_fatal_error_handler(reportFatal);
  Expected<std::string> bundle = rutile::compile::compileBundle(
      {inputs, rutile::build::Settings::fromEnvironment(), cache.getValue(),
       rutile::environment("RUTILE_STAGES").value_or("")});
  if (!bundle) {
    for (const rutile::Diagnostic &diagnostic : rutile::frontend::toDiagnostics(bundle.takeError()))
      diagnostic.print(asJson);
    return 1;
  }
  rutile::writeFile(objectFile.getValue(), rutile::bundle::wrapInObject(*bundle));
  return 0;
} catch (const std::exception &error) {
  rutile::Diagnostic{error.what()}.print(asJson);
  return 1;
}
