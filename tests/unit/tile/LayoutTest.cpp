// Properties of the layout algebra, on seeded random maps and layouts.

#include "tile/layout/Swizzle.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace rutile::tile {
namespace {

class LayoutTest : public testing::Test {
protected:
  static constexpr int cases = 200;

  unsigned below(unsigned limit) { return random() % limit; }

  LinearMap anyMap(unsigned inputs, unsigned outputs) {
    Bits columns;
    while (columns.size() < inputs)
      columns.push_back(below(1U << outputs));
    return LinearMap(columns);
  }

  Bits anyOrder(unsigned bits) {
    Bits order = bitsOf(lowMask(bits));
    std::shuffle(order.begin(), order.end(), random);
    return order;
  }

  Layout anyLayout(unsigned bits, unsigned threadBits) {
    Bits threads = anyOrder(bits);
    threads.resize(threadBits);
    threads[below(threadBits)] *= below(2);
    std::shuffle(threads.begin(), threads.end(), random);
    return {bits, LinearMap(threads)};
  }

  static std::set<uint32_t> imageOf(const LinearMap &map) {
    std::set<uint32_t> image;
    for (uint32_t x = 0; x < 1U << map.inputs(); ++x)
      image.insert(map(x));
    return image;
  }

  std::mt19937 random{7}; // NOLINT(bugprone-random-generator-seed): failures must repeat.
};

TEST_F(LayoutTest, MapsAreLinearAndCompose) {
  for (int i = 0; i < cases; ++i) {
    const LinearMap f = anyMap(7, 6);
    const LinearMap g = anyMap(6, 9);
    const uint32_t x = below(128);
    const uint32_t y = below(128);
    EXPECT_EQ(f(x ^ y), f(x) ^ f(y));
    EXPECT_EQ(g.after(f)(x), g(f(x)));
    EXPECT_EQ(f.after(LinearMap::identity(7)), f);
  }
}

TEST_F(LayoutTest, RankAndSolveAgreeWithEnumeration) {
  for (int i = 0; i < cases; ++i) {
    const LinearMap map = anyMap(1 + below(6), 5);
    const std::set<uint32_t> image = imageOf(map);
    EXPECT_EQ(1U << map.rank(), image.size());
    for (uint32_t y = 0; y < 32; ++y) {
      const std::optional<uint32_t> x = map.solve(y);
      EXPECT_EQ(x.has_value(), image.contains(y));
      EXPECT_EQ(x ? map(*x) : y, y);
    }
  }
}

TEST_F(LayoutTest, InversesUndo) {
  for (int tested = 0; tested < cases;) {
    const LinearMap map = anyMap(8, 8);
    if (map.rank() < 8)
      continue;
    ++tested;
    EXPECT_EQ(map.inverse().after(map), LinearMap::identity(8));
    EXPECT_EQ(map.after(map.inverse()), LinearMap::identity(8));
  }
}

TEST_F(LayoutTest, TheHeadersExamplesHold) {
  EXPECT_EQ(permutation({4, 4}, {1, 0}), LinearMap({4, 8, 1, 2}));
  EXPECT_EQ(LinearMap::dropping(axisMask({4, 4}, 1), 4), LinearMap({0, 0, 1, 2}));
  EXPECT_EQ(LinearMap({1, 2, 5, 10})(2 * 4 + 1), 11U);
  EXPECT_EQ(Layout(4, LinearMap({2, 4})).registerOf(2 * 4 + 3), 3U);
}

TEST_F(LayoutTest, PermutationsMoveCoordinates) {
  for (int i = 0; i < cases; ++i) {
    const std::vector<int64_t> shape{1 << below(4), 1 << below(4), 1 << below(4)};
    std::vector<int32_t> order{0, 1, 2};
    std::shuffle(order.begin(), order.end(), random);
    const std::vector<int64_t> at{below(shape[0]), below(shape[1]), below(shape[2])};
    const int64_t source = (at[0] * shape[1] + at[1]) * shape[2] + at[2];
    EXPECT_EQ(permutation(shape, order)(source),
              (at[order[0]] * shape[order[1]] + at[order[1]]) * shape[order[2]] + at[order[2]]);
    EXPECT_EQ(coordinate(shape, 1)(source), at[1]);
  }
}

TEST_F(LayoutTest, TheFirstCopiesHoldEachElementOnce) {
  for (int i = 0; i < cases; ++i) {
    const Layout layout = anyLayout(below(10), 5 + below(3));
    std::vector<int> holders(1U << layout.bits());
    const auto elements = layout.elements();
    for (uint32_t thread = 0; thread < 1U << layout.threads().inputs(); ++thread) {
      for (unsigned r = 0; r < layout.registers() && (thread & layout.copies()) == 0; ++r) {
        const uint32_t element = layout.threads()(thread) | elements[r];
        ++holders[element];
        ASSERT_EQ(layout.registerOf(element), r);
      }
    }
    EXPECT_EQ(std::ranges::count(holders, 1), holders.size());
  }
}

TEST_F(LayoutTest, BlockedLayoutsCoalesce) {
  for (int i = 0; i < cases; ++i) {
    const Blocking blocking{anyOrder(10 + below(4)), below(4)};
    const Layout layout = blockedLayout(blocking, 7);
    const llvm::ArrayRef<uint32_t> order = blocking.order;
    EXPECT_EQ(layout.copies(), 0U);
    EXPECT_EQ(maskOf(order.take_front(blocking.vector)) & ~layout.registerMask(), 0U);
    EXPECT_EQ(layout.lanes(), order.slice(blocking.vector, laneBits));
  }
}

/// Counts cycles as the hardware is documented to: by the busiest bank of each phase.
unsigned countCycles(const Layout &layout, const LinearMap &swizzle, unsigned bytes,
                     bool matrices) {
  const SharedAccess access = planAccess(layout, chunkBits(swizzle, bytes), bytes, matrices);
  const LinearMap lanes(access.lanes);
  const unsigned together = std::min(32U, 128 / access.width);
  unsigned cycles = 0;
  for (unsigned first = 0; first < 1U << lanes.inputs(); first += together) {
    std::map<unsigned, std::set<unsigned>> banks;
    size_t busiest = 0;
    for (unsigned lane = first; lane < first + together; ++lane) {
      const unsigned address = swizzle(lanes(lane)) * bytes;
      EXPECT_EQ(address % access.width, 0U);
      banks[address / 4 % 32].insert(address / 4);
      busiest = std::max(busiest, banks[address / 4 % 32].size());
    }
    cycles += busiest;
  }
  return cycles * (layout.registers() >> access.covered.size());
}

TEST_F(LayoutTest, SwizzlesArePermutationsAndTheirCostIsRight) {
  for (int i = 0; i < cases; ++i) {
    const unsigned bits = below(13);
    const unsigned bytes = 1U << below(4);
    const Layout writer = anyLayout(bits, 7);
    const Layout reader = anyLayout(bits, 7);
    const LinearMap swizzle = chooseSwizzle(writer, reader, bytes, true);
    EXPECT_EQ(swizzle.rank(), bits);
    EXPECT_EQ(maskOf(swizzle.columns()), lowMask(bits));
    EXPECT_EQ(sharedCycles(writer, swizzle, bytes, false),
              countCycles(writer, swizzle, bytes, false));
    EXPECT_EQ(sharedCycles(reader, swizzle, bytes, true),
              countCycles(reader, swizzle, bytes, true));
  }
}

TEST_F(LayoutTest, WritesAndFragmentLoadsMeetNoConflicts) {
  // A 64 x 64 tile of 16-bit values, loaded by rows, as the left and as the right operand.
  const Layout writer = blockedLayout({bitsOf(lowMask(12)), 3}, 7);
  const std::pair<Bits, SharedAccess::Kind> operands[] = {
      {{2, 4, 64, 128, 256, 2048, 0}, SharedAccess::Matrix},
      {{128, 256, 1, 2, 4, 0, 32}, SharedAccess::TransposedMatrix}};
  for (const auto &[threads, kind] : operands) {
    const Layout reader(12, LinearMap(threads));
    const LinearMap swizzle = chooseSwizzle(writer, reader, 2, true, {1, 2, 4});
    EXPECT_EQ(planAccess(reader, chunkBits(swizzle, 2), 2, true).kind, kind);
    // A warp moves 128 bytes, which is two registers of each lane, in every cycle.
    EXPECT_EQ(countCycles(writer, swizzle, 2, false), writer.registers() / 2);
    EXPECT_EQ(countCycles(reader, swizzle, 2, true), reader.registers() / 2);
  }
}

} // namespace
} // namespace rutile::tile
