#include "support/Diagnostic.h"

#include "support/Files.h"

#include <cstdio>

namespace rutile {
namespace {

/// The line that a location is on, and the offset in its file at which that line starts.
struct SourceLine {
  std::string text;
  size_t offset = 0;
};

std::optional<SourceLine> lineAt(const SourceLocation &location) {
  std::optional<std::string> source = location.known() ? tryReadFile(location.file) : std::nullopt;
  if (!source)
    return std::nullopt;
  size_t start = 0;
  for (unsigned line = 1; line < location.line; ++line) {
    start = source->find('\n', start);
    if (start++ == std::string::npos)
      return std::nullopt;
  }
  return SourceLine{source->substr(start, source->find_first_of("\r\n", start) - start), start};
}

std::string jsonFields(const std::string &level, const std::string &message,
                       const std::string &spans, const std::string &children) {
  return R"("level":)" + quote(level) + R"(,"message":)" + quote(message) +
         R"(,"code":null,"spans":[)" + spans + R"(],"children":[)" + children + "]";
}

std::string jsonSpan(const SourceLocation &location) {
  if (!location.known())
    return "";
  unsigned column = std::max(location.column, 1U);
  size_t offset = lineAt(location).value_or(SourceLine()).offset + column - 1;
  auto range = [](const std::string &name, size_t start, size_t end) {
    return ",\"" + name + "_start\":" + std::to_string(start) + ",\"" + name +
           "_end\":" + std::to_string(end);
  };
  return R"({"file_name":)" + quote(location.file) + range("byte", offset, offset + 1) +
         range("line", location.line, location.line) + range("column", column, column + 1) +
         R"(,"is_primary":true,"text":[],"label":null,"suggested_replacement":null,)"
         R"("suggestion_applicability":null,"expansion":null})";
}

} // namespace

std::string SourceLocation::str() const {
  return file + ":" + std::to_string(line) + ":" + std::to_string(column);
}

std::string Diagnostic::render() const {
  std::string text = (warning ? "warning: " : "error: ") + message + "\n";
  std::string number = std::to_string(location.line);
  std::string margin(number.size(), ' ');
  if (location.known())
    text += margin + "--> " + location.str() + "\n";
  if (std::optional<SourceLine> line = lineAt(location)) {
    text += margin + " |\n" + number + " | " + line->text + "\n";
    text += margin + " | " + std::string(std::max(location.column, 1U) - 1, ' ') + "^\n";
  }
  for (const std::string &note : notes)
    text += margin + " = note: " + note + "\n";
  if (!help.empty())
    text += margin + " = help: " + help + "\n";
  return text + "\n";
}

std::string Diagnostic::json() const {
  std::string children;
  auto addChild = [&](const std::string &level, const std::string &text) {
    children += (children.empty() ? "{" : ",{") + jsonFields(level, text, "", "");
    children += R"(,"rendered":null})";
  };
  for (const std::string &note : notes)
    addChild("note", note);
  if (!help.empty())
    addChild("help", help);
  return R"({"$message_type":"diagnostic",)" +
         jsonFields(warning ? "warning" : "error", message, jsonSpan(location), children) +
         R"(,"rendered":)" + quote(render()) + "}\n";
}

void Diagnostic::print(bool asJson) const {
  std::fputs((asJson ? json() : render()).c_str(), stderr);
}

} // namespace rutile
