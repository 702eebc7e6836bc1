#include "sim/exec/Report.h"

#include "sim/Text.h"

#include <algorithm>
#include <cstdio>

namespace rutile::sim {
namespace {

constexpr unsigned maxPrintedErrors = 50;

std::string_view fileOf(const Program &program, const ptx::Location &location) {
  auto file = program.files.find(location.file);
  return file == program.files.end() ? std::string_view() : file->second;
}

bool isUserCode(const Program &program, const ptx::Location &location) {
  constexpr std::string_view libraries[] = {
      "/rustc/",          "/rustlib/src/",  "library/core/src/", "library/alloc/src/",
      "cuda-device/src/", "cuda-host/src/", "cutile/src/",       "/registry/src/",
      "/rust/deps/",      "/include/"};
  std::string_view file = fileOf(program, location);
  return location.line != 0 && !file.empty() &&
         std::ranges::none_of(libraries, [&](auto part) { return file.find(part) != file.npos; });
}

/// The innermost of the user's lines in the chain of inlined calls; 0 if there is none.
u32 userLocation(const Program &program, u32 index) {
  while (index != 0 && !isUserCode(program, program.locations[index]))
    index = program.locations[index].inlinedAt;
  return index;
}

/// The optimiser gives no line to an instruction that it has merged or moved. The nearest line
/// before it is then the best there is.
u32 nearbyUserLocation(const Program &program, u32 site) {
  constexpr u32 reach = 64;
  u32 function = program.origins[site].function;
  for (u32 back = 1; back <= std::min(site, reach); ++back) {
    const Origin &origin = program.origins[site - back];
    if (origin.function != function)
      break;
    if (u32 location = userLocation(program, origin.location))
      return location;
  }
  return 0;
}

std::string describe(const Program &program, u32 index) {
  const ptx::Location &location = program.locations[index];
  return text(fileOf(program, location), ":", location.line,
              location.column ? text(":", location.column) : "");
}

} // namespace

std::string describeSite(const Program &program, u32 site) {
  const Origin &origin = program.origins[site];
  std::string inPtx = text("PTX line ", origin.line);
  if (u32 user = userLocation(program, origin.location)) {
    std::string result = describe(program, user);
    while ((user = userLocation(program, program.locations[user].inlinedAt)) != 0)
      result += ", inlined at " + describe(program, user);
    return text(result, " (", inPtx, ")");
  }
  bool known = program.locations[origin.location].line != 0;
  if (u32 nearby = nearbyUserLocation(program, site))
    return text(known ? describe(program, origin.location) : "a line", " after ",
                describe(program, nearby), " (", inPtx, ")");
  return known ? text(describe(program, origin.location), " (", inPtx, ")") : inPtx;
}

void Reporter::error(const std::string &identity, const std::string &report) {
  std::lock_guard lock(mutex);
  if (!seen.insert(identity).second || ++errors > maxPrintedErrors)
    return;
  note(text("error: ", report,
            seed ? text("\n  to repeat this schedule: RUTILE_SIM_SEED=", *seed) : ""));
}

void Reporter::note(std::string_view remark) {
  std::string line = text("rutile-sim: ", remark, "\n");
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void Reporter::summarise() const {
  unsigned count = errors;
  note(text(count, count == 1 ? " error" : " errors",
            count > maxPrintedErrors ? text(", of which the first ", maxPrintedErrors, " are shown")
                                     : ""));
}

} // namespace rutile::sim
