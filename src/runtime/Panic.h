// Hearing of a kernel's panic.
//
// A trap takes the context and its memory with it, so kernels write their last words to a page of
// the host's own memory.
#pragma once

#include "bundle/Bundle.h"
#include "runtime/Driver.h"
#include "support/PanicRecord.h"

namespace rutile::runtime {

/// Tells a module in the current context where that page is, if its kernels can panic.
void attachPanicRecord(cu::Module module);

/// Keeps a bundle's tables of source locations for later reports.
void rememberLocations(const bundle::Bundle &bundle);

/// A record in the words of a panic on the host.
std::string describePanic(const PanicRecord &record);

} // namespace rutile::runtime
