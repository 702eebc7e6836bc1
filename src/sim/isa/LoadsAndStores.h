// What the instructions that access memory have in common.
#pragma once

#include "sim/exec/Access.h"
#include "sim/isa/Decoder.h"

#include <mutex>

namespace rutile::sim {

/// Takes the modifiers that only steer caches, and the policy that may be the last operand from
/// `policyOperand` on.
void takeCacheHints(Decoder &d, size_t policyOperand);

/// Compilers start a loop around `atom.cas` with a plain load, whose value is only a guess. If the
/// swap being decoded follows one, this makes that load atomic, so that it is no race.
void recogniseSwapLoop(Decoder &d);

/// Tells the scheduler of an atomic or volatile access.
void beforeStrongAccess(Warp &warp, Access access);

/// An aligned word of 1 to 8 bytes, in one access that other host threads see whole.
u64 loadWord(const u8 *bytes, size_t size);
void storeWord(u8 *bytes, size_t size, u64 value);
/// Makes accesses of 16 bytes atomic towards each other.
std::unique_lock<std::mutex> lockForWideAccess();

/// The upper 64 bits of a 128-bit register.
inline Ref upperHalf(Ref ref) { return {ref.bits + u32{2 * sizeof(Row)}}; }

/// Takes the operation and the type of `atom` or `red`, and sets `scalar(old, operand, second)`.
void takeAtomicOperation(Decoder &d, bool typed = true);
/// Applies the instruction's atomic operation to the element at `place`, and returns the old one.
u64 updateAtomically(Warp &warp, const Instr &instr, const Place &place, u64 operand,
                     u64 second = 0);

/// `st.async` and `red.async`.
void decodeAsyncStore(Decoder &d, bool reduces);

} // namespace rutile::sim
