// Tells the user what went wrong in a kernel, and where.
#pragma once

#include "sim/Options.h"
#include "sim/exec/Program.h"

#include <atomic>
#include <mutex>
#include <set>

namespace rutile::sim {

/// Such as "src/lib.rs:27:9 (PTX line 80)". Where library code was inlined, names the user's line.
std::string describeSite(const Program &program, u32 site);

/// Safe to use from any thread.
class Reporter {
public:
  explicit Reporter(const Options &options) : seed(options.seed) {}

  /// Prints an error, unless the same `identity` has been printed before.
  void error(const std::string &identity, const std::string &report);
  /// Prints a remark that does not count as an error.
  static void note(std::string_view remark);
  unsigned errorCount() const { return errors; }
  /// Says how many errors there were.
  void summarise() const;

private:
  std::optional<u64> seed;
  std::mutex mutex;
  std::set<std::string> seen;
  std::atomic<unsigned> errors = 0;
};

} // namespace rutile::sim
