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

/// Strings and integers, joined.
template <class... Parts>
[[gnu::noinline, gnu::cold]] std::string text(const Parts &...parts) {
  std::string result;
  (append(result, parts), ...);
  return result;
}

} // namespace rutile::sim
