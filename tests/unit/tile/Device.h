// Compiles a kernel from MLIR text, and runs it on the device that RUTILE_DEVICE names.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rutile::tile::test {

using Bytes = std::vector<uint8_t>;

/// The compute capability of the device, times ten.
int deviceSm();

/// Runs one block of `@kernel`, whose arguments are the buffers' addresses and then the scalars.
/// Throws with the cause if anything fails.
void runKernel(const std::string &text, unsigned warps, std::vector<Bytes> &buffers,
               const std::vector<int64_t> &scalars);

} // namespace rutile::tile::test
