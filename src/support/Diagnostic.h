// Build errors and warnings, in rustc's style.
#pragma once

#include <string>
#include <vector>

namespace rutile {

/// A place in a Rust source file; lines and columns count from 1.
struct SourceLocation {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;

  bool known() const { return line != 0; }
  std::string str() const;
};

/// One message to the user: what is wrong, where, how it was reached, and the way out.
struct Diagnostic {
  std::string message;
  SourceLocation location;
  std::vector<std::string> notes;
  std::string help;
  bool warning = false;

  /// The text for a terminal, with the source line if its file can be read.
  std::string render() const;
  /// One line in the form of `rustc --error-format=json`.
  std::string json() const;
  /// Writes one of the two to standard error.
  void print(bool asJson) const;
};

} // namespace rutile
