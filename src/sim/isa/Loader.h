// From PTX text to a program that can be launched.
#pragma once

#include "sim/exec/Launch.h"

namespace rutile::sim {

/// Decodes `text` and puts its variables in memory, as regions of `owner` on `device`. Throws a
/// `Failure` with the driver's code for what the posed GPU or driver would refuse. The caller
/// removes the regions, also after a failure.
std::shared_ptr<const Program> load(std::string_view text, Machine &machine, int device,
                                    const void *owner);

} // namespace rutile::sim
