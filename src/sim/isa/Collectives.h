// The warp collective that is spelled like a block barrier.
#pragma once

#include "sim/isa/Decoder.h"

namespace rutile::sim {

/// `bar.warp.sync`, after its `.warp` has been taken.
void decodeWarpSync(Decoder &d);

} // namespace rutile::sim
