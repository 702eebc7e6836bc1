// The commands that run cargo with the wrapper in place.
#include "build/Settings.h"
#include "build/Toolkit.h"
#include "cli/Commands.h"
#include "runtime/Driver.h"
#include "support/Process.h"
#include "target/Driver.h"

#include <nlohmann/json.hpp>

namespace rutile::cli {
namespace {

runtime::DeviceInfo device() {
  runtime::silenceSimulatorNotice();
  return runtime::deviceInfo(0);
}

/// The architecture that uses the most of a device.
target::Arch archFor(const runtime::DeviceInfo &device) {
  target::PtxVersion newest =
      target::releaseOfCuda(device.cudaVersion).value_or(target::Release()).ptx;
  std::optional<target::Arch> best;
  for (target::Arch arch : target::knownArchs())
    if (target::ptxCompilesFor(arch, device.sm) && target::lowestPtx(arch) <= newest)
      best = arch;
  if (!best)
    throw Error("this machine's " + target::Arch{device.sm}.str() +
                " GPU or its driver is too old: " +
                "Rutile needs sm_70 and driver 450; set RUTILE_DEVICE=sim to use the simulator");
  return *best;
}

/// A machine that only builds is rarely the one that runs, so the simulator counts only if asked
/// for.
std::optional<target::Arch> archForBuild() {
  if (environment("RUTILE_DEVICE"))
    return archFor(device());
  try {
    if (runtime::DeviceInfo found = device(); !found.simulated)
      return archFor(found);
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): no device is needed to build.
  }
  return std::nullopt;
}

/// Cargo's `command`, with our flags moved from `arguments` to the environment.
Command cargo(const std::string &command, Arguments arguments) {
  std::vector<std::string> lists = takeValues(arguments, "--arch");
  if (!lists.empty())
    unsetenv("RUTILE_ARCH");
  build::Settings settings = build::Settings::fromEnvironment();
  for (const std::string &list : lists)
    settings.addArchs(list);
  settings.lineInfo |= takeFlag(arguments, "--lineinfo");
  settings.contract &= !takeFlag(arguments, "--no-fmad");
  if (settings.archs.empty())
    if (auto arch = command == "build" ? archForBuild() : archFor(device()))
      settings.archs.push_back(*arch);

  Command result{{environment("CARGO").value_or("cargo"), command}, settings.toEnvironment()};
  if (result.arguments.front() == "cargo" && !findOnPath("cargo"))
    throw Error("cannot find `cargo`; install Rust, or add its `bin` folder to PATH");
  result.arguments.insert(result.arguments.end(), arguments.begin(), arguments.end());
  result.settings.push_back("RUSTC_WRAPPER=" +
                            (ownExecutable().parent_path() / "rutile-rustc").string());
  return result;
}

/// Makes cargo start each program through `exec`, and that under `prefix`.
void addRunner(Arguments &arguments, const std::vector<std::string> &prefix) {
  std::string words = quote(ownExecutable().string()) + R"(,"exec")";
  for (const std::string &word : prefix)
    words += "," + quote("--under=" + word);
  arguments.insert(arguments.begin(), {"--config", "target.'cfg(all())'.runner=[" + words + "]"});
}

} // namespace

std::pair<int, std::vector<Artifact>> buildArtifacts(Arguments arguments) {
  arguments.insert(arguments.begin(), "--message-format=json-render-diagnostics");
  Outcome outcome = cargo("build", arguments).run(Command::Capture::Stdout);
  std::vector<Artifact> artifacts;
  for (const std::string &line : split(outcome.output, '\n')) {
    auto message = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!message.is_object()) {
      std::puts(line.c_str());
    } else if (message["reason"] == "compiler-artifact") {
      Path package = Path(message["manifest_path"].get<std::string>()).parent_path();
      for (const auto &file : message["filenames"])
        if (file == message["executable"] || (file.get<std::string>().ends_with(".so") &&
                                              message["target"]["kind"][0] != "proc-macro"))
          artifacts.push_back({file.get<std::string>(), package});
    }
  }
  return {outcome.status, artifacts};
}

int build(Arguments arguments) {
  // Whoever asks for cargo's messages gets them untouched.
  if (std::ranges::any_of(arguments,
                          [](auto &word) { return word.starts_with("--message-format"); }))
    cargo("build", arguments).become();
  auto [status, artifacts] = buildArtifacts(std::move(arguments));
  std::ranges::for_each(artifacts, writePtxFile);
  return status;
}

int run(const std::string &command, Arguments arguments) {
  if (command == "run")
    addRunner(arguments, {});
  cargo(command, std::move(arguments)).become();
}

int sanitize(Arguments arguments) {
  std::string command = "run";
  if (!arguments.empty() && (arguments.front() == "run" || arguments.front() == "test")) {
    command = arguments.front();
    arguments.erase(arguments.begin());
  }
  std::vector<std::string> tools = takeValues(arguments, "--tool");
  std::vector<std::string> seeds = takeValues(arguments, "--seed");
  bool simulated = device().simulated;
  std::vector<std::string> prefix;
  // The runtime looks up symbols that may be absent, and real API errors reach the program anyway.
  if (!simulated)
    prefix = {build::findCudaTool("compute-sanitizer"),
              "--report-api-errors",
              "no",
              "--error-exitcode",
              "1",
              "--tool",
              tools.empty() ? "memcheck" : tools.back()};
  addRunner(arguments, prefix);
  arguments.insert(arguments.begin(), "--lineinfo");

  Command checked = cargo(command, std::move(arguments));
  if (simulated)
    checked.settings.push_back("RUTILE_SIM_CHECK=" + (tools.empty() ? "all" : tools.back()));
  if (!seeds.empty())
    checked.settings.push_back("RUTILE_SIM_SEED=" + seeds.back());
  checked.become();
}

int exec(Arguments arguments) {
  constexpr std::string_view under = "--under=";
  auto program = arguments.begin();
  for (; program != arguments.end() && program->starts_with(under); ++program)
    program->erase(0, under.size());
  if (program == arguments.end())
    throw Error("`exec` needs a program; `cargo rutile run` is the command to use");
  // Cargo keeps test programs in `deps`, under names that no program would load.
  if (auto package = environment("CARGO_MANIFEST_DIR");
      package && Path(*program).parent_path().filename() != "deps")
    writePtxFile({*program, *package});
  Command{arguments}.become();
}

} // namespace rutile::cli
