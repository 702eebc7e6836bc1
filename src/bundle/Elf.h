// Putting a bundle into a program, and finding it there again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rutile::bundle {

/// An object file for this machine that holds `bundle` in a retained section, between the hidden
/// symbols `rutile_bundle_start` and `rutile_bundle_end`.
std::string wrapInObject(std::string_view bundle);

/// The bundle inside an executable, library or object file; empty if it has none.
std::optional<std::string_view> findInElf(std::string_view file);

} // namespace rutile::bundle
