// Devices and their attributes.
#include "sim/driver/Driver.h"

#include <cstdio>

namespace rutile::sim {
namespace {

/// By `CUdevice_attribute`. What the simulator lacks, such as textures, is 0.
int attribute(int which, int ordinal, const Gpu &gpu) {
  constexpr int attributeCount = 148;
  const std::pair<int, int> known[] = {
      {1, 1024},                         // MAX_THREADS_PER_BLOCK
      {2, 1024},                         // MAX_BLOCK_DIM_X
      {3, 1024},                         // MAX_BLOCK_DIM_Y
      {4, 64},                           // MAX_BLOCK_DIM_Z
      {5, INT32_MAX},                    // MAX_GRID_DIM_X
      {6, 65535},                        // MAX_GRID_DIM_Y
      {7, 65535},                        // MAX_GRID_DIM_Z
      {8, 48 << 10},                     // MAX_SHARED_MEMORY_PER_BLOCK
      {9, 64 << 10},                     // TOTAL_CONSTANT_MEMORY
      {10, 32},                          // WARP_SIZE
      {11, INT32_MAX},                   // MAX_PITCH
      {12, 65536},                       // MAX_REGISTERS_PER_BLOCK
      {13, 1'000'000},                   // CLOCK_RATE
      {14, 512},                         // TEXTURE_ALIGNMENT
      {15, 1},                           // GPU_OVERLAP
      {16, gpu.multiprocessors},         // MULTIPROCESSOR_COUNT
      {19, 1},                           // CAN_MAP_HOST_MEMORY
      {31, 1},                           // CONCURRENT_KERNELS
      {33, ordinal + 1},                 // PCI_BUS_ID
      {36, 1'000'000},                   // MEMORY_CLOCK_RATE
      {37, 64},                          // GLOBAL_MEMORY_BUS_WIDTH
      {38, 1 << 20},                     // L2_CACHE_SIZE
      {39, gpu.threadsPerSm},            // MAX_THREADS_PER_MULTIPROCESSOR
      {40, 2},                           // ASYNC_ENGINE_COUNT
      {41, 1},                           // UNIFIED_ADDRESSING
      {75, gpu.sm / 10},                 // COMPUTE_CAPABILITY_MAJOR
      {76, gpu.sm % 10},                 // COMPUTE_CAPABILITY_MINOR
      {78, 1},                           // STREAM_PRIORITIES_SUPPORTED
      {81, gpu.sharedKiBPerSm << 10},    // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
      {82, 65536},                       // MAX_REGISTERS_PER_MULTIPROCESSOR
      {83, 1},                           // MANAGED_MEMORY
      {89, 1},                           // CONCURRENT_MANAGED_ACCESS
      {90, 1},                           // COMPUTE_PREEMPTION_SUPPORTED
      {91, 1},                           // CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
      {95, 1},                           // COOPERATIVE_LAUNCH
      {97, gpu.sharedKiBPerBlock << 10}, // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
      {99, 1},                           // HOST_REGISTER_SUPPORTED
      {102, 1},                          // VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
      {106, gpu.blocksPerSm},            // MAX_BLOCKS_PER_MULTIPROCESSOR
      {111, gpu.sm >= 80 ? 1024 : 0},    // RESERVED_SHARED_MEMORY_PER_BLOCK
      {115, driver().machine.options.release.cuda >= 11020}, // MEMORY_POOLS_SUPPORTED
      {120, gpu.sm >= 90},                                   // CLUSTER_LAUNCH
      {127, gpu.sm >= 90},                                   // TENSOR_MAP_ACCESS_SUPPORTED
  };
  require(which > 0 && which < attributeCount);
  for (auto [id, value] : known)
    if (id == which)
      return value;
  return 0;
}

const Options &optionsOf(int ordinal) {
  driver().device(ordinal);
  return driver().machine.options;
}

} // namespace

RUTILE_SIM_API cuDeviceGetCount(int *count) {
  return api([&] { out(count) = int(driver().devices.size()); });
}

RUTILE_SIM_API cuDeviceGet(int *device, int ordinal) {
  return api([&] {
    driver().device(ordinal);
    out(device) = ordinal;
  });
}

RUTILE_SIM_API cuDeviceGetName(char *name, int length, int device) {
  return api([&] {
    require(name && length > 0);
    std::snprintf(name, length, "Rutile simulator (%s)", optionsOf(device).gpu.name);
  });
}

RUTILE_SIM_API cuDeviceGetUuid_v2(std::array<char, 16> *uuid, int device) {
  return api([&] {
    driver().device(device);
    out(uuid) = {'r', 'u', 't', 'i', 'l', 'e', '-', 's', 'i', 'm'};
    uuid->back() = char(device);
  });
}

RUTILE_SIM_API cuDeviceGetAttribute(int *value, int which, int device) {
  return api([&] { out(value) = attribute(which, device, optionsOf(device).gpu); });
}

RUTILE_SIM_API cuDeviceTotalMem_v2(size_t *bytes, int device) {
  return api([&] { out(bytes) = optionsOf(device).memoryBytes; });
}

RUTILE_SIM_API cuDeviceCanAccessPeer(int *can, int device, int peer) {
  return api([&] { out(can) = &driver().device(device) != &driver().device(peer); });
}

} // namespace rutile::sim
