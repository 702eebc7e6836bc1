// The steps from linked host bitcode to a device module. Frontend.cpp gives their order.
#pragma once

#include "target/Arch.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include <functional>

namespace llvm {
class Module;
} // namespace llvm

namespace rutile::frontend {

/// Drops what belongs to the host (target, unwinding, calling conventions), and marks every call
/// convergent before any LLVM pass can copy one.
void retarget(llvm::Module &module);

/// Lets multiplications fuse with additions in the functions marked `mayContract`.
void allowContraction(llvm::Module &module);

/// Turns calls of our crates' externs into LLVM intrinsics, inline PTX and atomic instructions.
llvm::Error lowerIntrinsics(llvm::Module &module);

/// Moves the statics that carry a marker into shared memory.
llvm::Error placeSharedStatics(llvm::Module &module);

/// Removes the promises of exclusive access from functions in which threads can communicate.
void stripExclusiveAccess(llvm::Module &module);

/// Whether the device has its own version of this function, so that the host's is not linked.
bool isReplaced(llvm::StringRef symbol);

/// Defines the entries of Rust's panic machinery in terms of `__rutile_panic`.
void definePanics(llvm::Module &module);

/// After inlining: unpacks the arguments of formatted panics, so that SROA can resolve them.
void unpackPanicArguments(llvm::Module &module);

/// After SROA: turns those panics into a message and values for the host to format.
void resolvePanicMessages(llvm::Module &module);

/// Numbers the source locations that panics refer to, and takes them out of the module. Entry
/// `n - 1` of the result is the "file:line:column" of site `n`.
std::vector<std::string> extractPanicSites(llvm::Module &module);

/// Gives the path of NVIDIA's libdevice; it is only asked when a kernel needs it.
using FindLibdevice = std::function<llvm::Expected<std::string>()>;

/// Defines the C library's functions that Rust relies on, with float maths from libdevice.
llvm::Error linkLibraries(llvm::Module &module, const FindLibdevice &findLibdevice);

/// What a module's intrinsics ask of the target.
struct Requirements {
  target::Arch arch{70};
  target::PtxVersion ptx;
};
Requirements requirements(const llvm::Module &module);

/// After optimisation: reports all that is left which cannot run on `arch`.
llvm::Error checkLegality(const llvm::Module &module, target::Arch arch);

} // namespace rutile::frontend
