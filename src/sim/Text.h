// Builds messages.
#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace rutile::sim {

struct Hex {
  std::uint64_t value;
};

inline void append(std::string &to, std::string_view part) { to += part; }
template <std::integral T>
void append(std::string &to, T part) {
  to += std::to_string(part);
}
inline void append(std::string &to, Hex part) {
  char digits[16];
  to.append("0x").append(digits, std::to_chars(digits, digits + 16, part.value, 16).ptr);
}

/// The last part of a mangled Rust path, such as `TILE` for `_RNvCs1_4demo4TILE_$_0`; else `name`.
inline std::string_view plainName(std::string_view name) {
  std::string_view path = name.substr(0, name.find("_$_"));
  for (size_t length = 1; name.starts_with("_R") && length + 2 < path.size(); ++length) {
    std::string_view last = path.substr(path.size() - length);
    if ((last[0] < '0' || last[0] > '9') &&
        path.substr(0, path.size() - length).ends_with(std::to_string(length)))
      return last;
  }
  return name;
}

/// Strings and integers, joined.
template <class... Parts>
[[gnu::noinline, gnu::cold]] std::string text(const Parts &...parts) {
  std::string result;
  (append(result, parts), ...);
  return result;
}

} // namespace rutile::sim
