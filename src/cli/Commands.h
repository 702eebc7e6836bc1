// The commands of `cargo rutile`. Each takes the arguments after its name and gives the exit
// status, or throws an `Error`.
#pragma once

#include "support/Files.h"

namespace rutile::cli {

using Arguments = std::vector<std::string>;

int newProject(Arguments arguments);
int build(Arguments arguments);
/// `run`, `test` or `bench`.
int run(const std::string &command, Arguments arguments);
int sanitize(Arguments arguments);
int inspect(Arguments arguments);
/// What cargo starts programs through: `exec [--under=WORD]... PROGRAM [ARGUMENT]...`.
int exec(Arguments arguments);

/// Removes `--name` from the arguments before any `--`, and gives whether it was there.
bool takeFlag(Arguments &arguments, std::string_view name);
/// Removes each `--name VALUE` and `--name=VALUE` likewise, and gives the values.
std::vector<std::string> takeValues(Arguments &arguments, const std::string &name);

/// A program or library that cargo has built, and the folder of its package.
struct Artifact {
  Path file;
  Path package;
};

/// Runs `cargo build`, and gives its status and what it linked.
std::pair<int, std::vector<Artifact>> buildArtifacts(Arguments arguments);

/// Writes a program's PTX to `<crate>.ptx` in its package, where programs load it by name.
void writePtxFile(const Artifact &artifact);

} // namespace rutile::cli
