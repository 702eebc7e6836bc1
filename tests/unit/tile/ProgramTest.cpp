// Random programs through the whole compiler, by value. RUTILE_TILE_SEEDS=first,count picks others.

#include "RandomProgram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace rutile::tile::test {
namespace {

TEST(RandomPrograms, LeaveTheMemoryThatTheReferenceDoes) {
  unsigned first = 1000 * deviceSm();
  unsigned count = 60;
  if (const char *seeds = std::getenv("RUTILE_TILE_SEEDS")) {
    char comma = 0;
    ASSERT_TRUE(std::istringstream(seeds) >> first >> comma >> count) << seeds;
  }
  for (unsigned seed = first; seed < first + count; ++seed) {
    Program program = randomProgram(seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + ", warps " + std::to_string(program.warps) +
                 "\n" + program.text);
    ASSERT_NO_THROW(runKernel(program.text, program.warps, program.before, program.scalars));
    for (size_t buffer = 0; buffer < program.before.size(); ++buffer) {
      const Bytes &got = program.before[buffer];
      const size_t same = std::ranges::mismatch(got, program.after[buffer]).in1 - got.begin();
      ASSERT_EQ(same, got.size()) << "the first wrong byte of buffer " << buffer;
    }
  }
}

} // namespace
} // namespace rutile::tile::test
