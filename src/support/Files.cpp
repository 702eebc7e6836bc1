#include "support/Files.h"

#include "support/Error.h"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <unistd.h>

namespace rutile {

std::optional<std::string> tryReadFile(const Path &path) {
  std::FILE *file = std::fopen(path.c_str(), "rbe");
  if (!file)
    return std::nullopt;
  std::string contents;
  char buffer[1 << 16];
  while (size_t count = std::fread(buffer, 1, sizeof buffer, file))
    contents.append(buffer, count);
  bool failed = std::ferror(file) != 0;
  std::fclose(file);
  return failed ? std::nullopt : std::optional(std::move(contents));
}

std::string readFile(const Path &path) {
  if (std::optional<std::string> contents = tryReadFile(path))
    return std::move(*contents);
  throw Error("cannot read `" + path.string() + "`: " + std::strerror(errno));
}

void writeFile(const Path &path, std::string_view contents) {
  static std::atomic<unsigned> serial;
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  Path temporary = path;
  temporary += ".tmp" + std::to_string(getpid()) + "-" + std::to_string(serial++);
  std::FILE *file = std::fopen(temporary.c_str(), "wbe");
  bool written = file && std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  written = file && std::fclose(file) == 0 && written;
  if (written && std::rename(temporary.c_str(), path.c_str()) == 0)
    return;
  std::string reason = std::strerror(errno);
  std::filesystem::remove(temporary, ignored);
  throw Error("cannot write `" + path.string() + "`: " + reason);
}

std::optional<std::string> environment(const char *name) {
  const char *value = std::getenv(name);
  return value && *value ? std::optional<std::string>(value) : std::nullopt;
}

Path ownExecutable() { return std::filesystem::read_symlink("/proc/self/exe"); }

Path userCacheFolder() {
#define CACHE_FOLDER(variable, suffix)                                                             \
  if (auto folder = environment(variable))                                                         \
    return *folder + (suffix);
#include "support/CacheFolder.def"
#undef CACHE_FOLDER
  throw Error("there is no folder for Rutile's caches; set RUTILE_CACHE_DIR");
}

} // namespace rutile
