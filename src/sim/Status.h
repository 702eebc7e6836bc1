// The driver's error codes.
#pragma once

#include "support/Error.h"

#include <string>

// Our name, the code, the driver's name, and its text.
// clang-format off
#define RUTILE_SIM_STATUSES(X) \
  X(Success, 0, "CUDA_SUCCESS", "no error") \
  X(InvalidValue, 1, "CUDA_ERROR_INVALID_VALUE", "invalid argument") \
  X(OutOfMemory, 2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory") \
  X(NotInitialized, 3, "CUDA_ERROR_NOT_INITIALIZED", "initialization error") \
  X(Deinitialized, 4, "CUDA_ERROR_DEINITIALIZED", "driver shutting down") \
  X(NoDevice, 100, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected") \
  X(InvalidDevice, 101, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal") \
  X(InvalidImage, 200, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid") \
  X(InvalidContext, 201, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context") \
  X(NoBinaryForGpu, 209, "CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image is available for execution on the device") \
  X(UnsupportedLimit, 215, "CUDA_ERROR_UNSUPPORTED_LIMIT", "limit is not supported on this architecture") \
  X(InvalidPtx, 218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed") \
  X(UnsupportedPtxVersion, 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the provided PTX was compiled with an unsupported toolchain") \
  X(FileNotFound, 301, "CUDA_ERROR_FILE_NOT_FOUND", "file not found") \
  X(InvalidHandle, 400, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle") \
  X(IllegalState, 401, "CUDA_ERROR_ILLEGAL_STATE", "the operation cannot be performed in the present state") \
  X(NotFound, 500, "CUDA_ERROR_NOT_FOUND", "named symbol not found") \
  X(NotReady, 600, "CUDA_ERROR_NOT_READY", "device not ready") \
  X(IllegalAddress, 700, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered") \
  X(LaunchOutOfResources, 701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch") \
  X(LaunchTimeout, 702, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out and was terminated") \
  X(PeerAccessAlreadyEnabled, 704, "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", "peer access is already enabled") \
  X(PeerAccessNotEnabled, 705, "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", "peer access has not been enabled") \
  X(ContextIsDestroyed, 709, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "context is destroyed") \
  X(Assert, 710, "CUDA_ERROR_ASSERT", "device-side assert triggered") \
  X(HostMemoryAlreadyRegistered, 712, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", "part or all of the requested memory range is already mapped") \
  X(HostMemoryNotRegistered, 713, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "pointer does not correspond to a registered memory region") \
  X(IllegalInstruction, 715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "an illegal instruction was encountered") \
  X(MisalignedAddress, 716, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address") \
  X(InvalidAddressSpace, 717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", "operation not supported on global/shared address space") \
  X(InvalidPc, 718, "CUDA_ERROR_INVALID_PC", "invalid program counter") \
  X(LaunchFailed, 719, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure") \
  X(CooperativeLaunchTooLarge, 720, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", "too many blocks in cooperative launch") \
  X(NotPermitted, 800, "CUDA_ERROR_NOT_PERMITTED", "operation not permitted") \
  X(NotSupported, 801, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported") \
  X(CaptureUnsupported, 900, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "operation not permitted when stream is capturing") \
  X(CaptureInvalidated, 901, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "operation failed due to a previous error during capture") \
  X(CaptureMerge, 902, "CUDA_ERROR_STREAM_CAPTURE_MERGE", "operation would result in a merge of separate capture sequences") \
  X(CaptureUnmatched, 903, "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED", "capture was not ended in the same stream as it began") \
  X(CaptureUnjoined, 904, "CUDA_ERROR_STREAM_CAPTURE_UNJOINED", "capturing stream has unjoined work") \
  X(CaptureIsolation, 905, "CUDA_ERROR_STREAM_CAPTURE_ISOLATION", "dependency created on uncaptured work in another stream") \
  X(CaptureImplicit, 906, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", "operation would make the legacy stream depend on a capturing blocking stream") \
  X(CapturedEvent, 907, "CUDA_ERROR_CAPTURED_EVENT", "operation not permitted on an event last recorded in a capturing stream") \
  X(CaptureWrongThread, 908, "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD", "attempt to terminate a thread-local capture sequence from another thread") \
  X(GraphUpdateFailure, 910, "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE", "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update") \
  X(InvalidClusterSize, 912, "CUDA_ERROR_INVALID_CLUSTER_SIZE", "a kernel launch error has occurred due to cluster misconfiguration") \
  X(Unknown, 999, "CUDA_ERROR_UNKNOWN", "unknown error")
// clang-format on

namespace rutile::sim {

/// A `CUresult`.
enum class Status : int {
#define RUTILE_SIM_STATUS(name, code, ...) name = (code),
  RUTILE_SIM_STATUSES(RUTILE_SIM_STATUS)
#undef RUTILE_SIM_STATUS
};

/// Ends a driver call with `status`. The text, if any, says more than the code can.
class Failure : public Error {
public:
  explicit Failure(Status status, const std::string &detail = {}) : Error(detail), status(status) {}
  Status status;
};

} // namespace rutile::sim
