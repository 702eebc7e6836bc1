#include "build/Settings.h"

#include "support/Error.h"
#include "support/Files.h"

#include <algorithm>

namespace rutile::build {
namespace {

bool isOn(const char *variable) { return environment(variable).value_or("0") != "0"; }

} // namespace

Settings Settings::fromEnvironment() {
  Settings settings{.lineInfo = isOn("RUTILE_LINEINFO"), .contract = !isOn("RUTILE_NO_FMAD")};
  try {
    settings.addArchs(environment("RUTILE_ARCH").value_or(""));
  } catch (const Error &error) {
    throw Error(std::string("RUTILE_ARCH: ") + error.what());
  }
  return settings;
}

std::vector<std::string> Settings::toEnvironment() const {
  std::string list;
  for (target::Arch arch : archs)
    list += (list.empty() ? "" : ",") + arch.str();
  // Unset and empty differ to cargo, so defaults stay unset.
  std::vector<std::string> result;
  if (!list.empty())
    result.push_back("RUTILE_ARCH=" + list);
  if (lineInfo)
    result.emplace_back("RUTILE_LINEINFO=1");
  if (!contract)
    result.emplace_back("RUTILE_NO_FMAD=1");
  return result;
}

void Settings::addArchs(std::string_view list) {
  std::string names(list);
  std::ranges::replace(names, ' ', ',');
  for (const std::string &name : split(names, ','))
    if (target::Arch arch = target::parseArch(name); !std::ranges::count(archs, arch))
      archs.push_back(arch);
  std::ranges::sort(archs);
}

} // namespace rutile::build
