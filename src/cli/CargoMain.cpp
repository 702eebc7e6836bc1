// cargo-rutile: the command-line tool.
#include "cli/Commands.h"
#include "support/Error.h"
#include "support/Version.h"

#include <algorithm>
#include <cstdio>

namespace rutile::cli {
namespace {

constexpr const char *usage = R"(Builds and runs Rust programs that have GPU kernels.

Usage: cargo rutile <COMMAND> [OPTIONS] [CARGO'S OPTIONS] [-- ARGUMENTS]

Commands:
  new PATH   Make a project that plain `cargo` can build too
  build      Compile the package and its kernels
  run        Build for this machine's GPU, or for the simulator, and run
  test       The same for the tests
  bench      The same for the benchmarks
  sanitize   `run`, or `sanitize test`, with memory and race checks
  inspect    Print the kernels and their PTX: of the package, or of a built FILE

Options:
  --arch LIST   The GPUs to build for, such as sm_80,sm_90a  [env: RUTILE_ARCH]
  --no-fmad     Round every multiplication, as the host does [env: RUTILE_NO_FMAD]
  --lineinfo    Keep Rust source lines for profilers         [env: RUTILE_LINEINFO]
  --tool NAME   sanitize: memcheck, racecheck, initcheck or synccheck alone
  --seed N      sanitize: the simulator's schedule
  --tile        new: start from a tile kernel
  -h, --help    Print this text
  -V, --version Print the version

RUTILE_DEVICE chooses the device: gpu, sim, or such as sim:sm_80,driver=470.
)";

int dispatch(Arguments arguments) {
  if (!arguments.empty() && arguments.front() == "rutile")
    arguments.erase(arguments.begin());
  std::string command = arguments.empty() ? "help" : arguments.front();
  if (!arguments.empty())
    arguments.erase(arguments.begin());

  if (command == "exec")
    return exec(arguments);
  if (command == "help" || command == "--help" || command == "-h" ||
      takeFlag(arguments, "--help") || takeFlag(arguments, "-h"))
    return std::fputs(usage, stdout) < 0;
  if (command == "--version" || command == "-V")
    return std::printf("cargo-rutile %s\n", version) < 0;
  if (command == "new")
    return newProject(arguments);
  if (command == "build")
    return build(arguments);
  if (command == "run" || command == "test" || command == "bench")
    return run(command, arguments);
  if (command == "sanitize")
    return sanitize(arguments);
  if (command == "inspect")
    return inspect(arguments);
  throw Error("`cargo rutile` has no command `" + command + "`; `cargo rutile help` lists them");
}

} // namespace

bool takeFlag(Arguments &arguments, std::string_view name) {
  auto end = std::ranges::find(arguments, "--");
  auto kept = std::remove(arguments.begin(), end, name);
  bool found = kept != end;
  arguments.erase(kept, end);
  return found;
}

std::vector<std::string> takeValues(Arguments &arguments, const std::string &name) {
  std::vector<std::string> values;
  for (auto at = arguments.begin(); at != arguments.end() && *at != "--";) {
    if (at->starts_with(name + "=")) {
      values.push_back(at->substr(name.size() + 1));
      at = arguments.erase(at);
    } else if (*at != name) {
      ++at;
    } else if (at + 1 == arguments.end() || at[1].starts_with('-')) {
      throw Error("`" + name + "` needs a value; `cargo rutile help` shows which");
    } else {
      values.push_back(at[1]);
      at = arguments.erase(at, at + 2);
    }
  }
  return values;
}

} // namespace rutile::cli

int main(int argc, char **argv) try {
  return rutile::cli::dispatch({argv + 1, argv + argc});
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
