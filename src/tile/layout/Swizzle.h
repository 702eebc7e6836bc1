// Where a tile's elements lie in shared memory, and how threads best reach them.
//
// Shared memory serves 128 bytes a cycle, as eight chunks of 16 bytes. A swizzle maps an element's
// index to its place. The low bits of the place, within a chunk, are plain bits of the index, which
// permits wide accesses. The next three pick the chunk, and are mixed so that neither the lanes
// that write together nor those that read together meet in a bank.
#pragma once

#include "tile/layout/Layout.h"

namespace rutile::tile {

/// The instruction with which a layout reaches a swizzled tile.
struct SharedAccess {
  enum Kind { Vector, Matrix, TransposedMatrix };
  Kind kind = Vector;
  /// The register bits of the index that one instruction covers. For `ldmatrix` these are the bits
  /// within a 32-bit word, and then those that count matrices.
  Bits covered;
  /// What each bit of the lane adds to the element whose address that lane supplies.
  Bits lanes;
  /// The bytes at each address.
  unsigned width = 0;
  /// The number of lane bits that memory serves in one go.
  unsigned phaseBits() const;
};

/// The bits of the index that count neighbours in one aligned chunk, nearest first.
Bits chunkBits(const LinearMap &swizzle, unsigned bytes);

/// The widest access for `layout`; `ldmatrix` is considered if `matrices` is set.
SharedAccess planAccess(const Layout &layout, llvm::ArrayRef<uint32_t> chunk, unsigned bytes,
                        bool matrices);

/// The cycles that shared memory spends on one warp's accesses to all its registers.
unsigned sharedCycles(const Layout &layout, const LinearMap &swizzle, unsigned bytes,
                      bool matrices);

/// A swizzle under which writing in one layout and reading in the other take the fewest cycles.
/// Each chunk starts with the bits of `leading`.
LinearMap chooseSwizzle(const Layout &writer, const Layout &reader, unsigned bytes, bool matrices,
                        llvm::ArrayRef<uint32_t> leading = {});

} // namespace rutile::tile
