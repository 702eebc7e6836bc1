// What a panicking kernel leaves in host memory before it traps.
#pragma once

#include <cstdint>

namespace rutile {

/// The module variable in which the runtime stores the record's device address. While it is
/// zero, a panic only traps.
inline constexpr const char *panicRecordVariable = "__rutile_panic_record";

/// Bytes that stand for the two operands in a message, in decimal. UTF-8 never contains them.
inline constexpr char firstValueMarker = '\xF8';
inline constexpr char secondValueMarker = '\xF9';

/// The layout is shared with compiled kernels, so fields are never moved.
struct PanicRecord {
  uint32_t written; ///< Set last.
  uint32_t site;
  uint64_t locations; ///< Names the table of source locations that `site` refers to.
  uint64_t values[2];
  uint32_t block[3];
  uint32_t thread[3];
  char text[968]; ///< The kernel's name, a line feed, the message, and a zero.
};

static_assert(sizeof(PanicRecord) == 1024);

} // namespace rutile
