#include "compile/Assemble.h"

#include "build/Toolkit.h"
#include "support/Error.h"
#include "support/Process.h"

#include <cerrno>
#include <cstring>

namespace rutile::compile {
namespace {

/// A private folder that goes away with its contents.
struct Scratch {
  Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "rutile-XXXXXX";
    if (!mkdtemp(name.data()))
      throw Error("cannot make the folder `" + name + "`: " + std::strerror(errno));
    folder = name;
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  Path folder;
};

/// The first complaint, without the name and line of a file that no longer exists.
std::string firstComplaint(const std::string &output) {
  for (const std::string &line : split(output, '\n'))
    for (std::string_view label : {"error   : ", "fatal   : "})
      if (size_t at = line.find(label); at != std::string::npos)
        return line.substr(at + label.size());
  return "it gave no reason";
}

} // namespace

std::string assemble(std::string_view ptx, target::Arch arch, bool lineInfo) {
  Path ptxas = build::findCudaTool("ptxas");
  Scratch scratch;
  Path input = scratch.folder / "kernels.ptx", output = scratch.folder / "kernels.cubin";
  writeFile(input, ptx);
  Command command{{ptxas, "--gpu-name", arch.str(), input, "--output-file", output}};
  if (lineInfo)
    command.arguments.emplace_back("--generate-line-info");
  if (Outcome outcome = command.run(Command::Capture::Both); outcome.status != 0)
    throw Error("the kernels cannot be assembled for " + arch.str() + ": " +
                firstComplaint(outcome.output) + "; choose another `--arch`, or check that `" +
                ptxas.string() + "` is from CUDA 13.0 or later");
  return readFile(output);
}

} // namespace rutile::compile
