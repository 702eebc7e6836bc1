// Modules, and the attributes of their kernels.
#include "sim/driver/Modules.h"

#include "sim/driver/Allocations.h"
#include "sim/driver/Stream.h"
#include "sim/isa/Loader.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

namespace rutile::sim {
namespace {

struct Module : Object {
  std::shared_ptr<Context> context;
  std::shared_ptr<const Program> program;
  std::map<const Kernel *, Handle> kernels;
};

// clang-format off
enum Attribute {
  MaxThreads, SharedBytes, ConstantBytes, LocalBytes, Registers, PtxTarget, BinaryTarget, CacheMode,
  MaxDynamicShared, Carveout, ClusterMustBeSet, ClusterX, ClusterY, ClusterZ, NonPortableCluster,
  ClusterPolicy,
};
// clang-format on

/// The log buffers among a load's `CUjit_option`s.
class Logs {
public:
  Logs(unsigned count, const int *options, void **values)
      : options(options, count), values(values) {
    write(infoLog, "");
    write(errorLog, "");
  }
  bool error(std::string_view message) { return write(errorLog, message); }

private:
  /// Each is followed by the option that gives its size.
  static constexpr int infoLog = 3, errorLog = 5;

  void **find(int option) const {
    auto found = std::ranges::find(options, option);
    return found == options.end() ? nullptr : values + (found - options.begin());
  }
  bool write(int log, std::string_view message) {
    void **buffer = find(log), **size = find(log + 1);
    if (!buffer || !*buffer || !size || u32(reinterpret_cast<u64>(*size)) == 0)
      return false;
    char *text = static_cast<char *>(*buffer);
    text[message.copy(text, u32(reinterpret_cast<u64>(*size)) - 1)] = '\0';
    return true;
  }

  std::span<const int> options;
  void **values;
};

void loadModule(Handle *handle, std::string_view image, Logs logs) {
  require(handle);
  auto module = std::make_shared<Module>();
  module->context = current();
  module->owner = module->context.get();
  // Machine code is refused without a word, so that the caller quietly falls back to PTX.
  if (image.starts_with("\177ELF") || image.starts_with("\x50\xed\x55\xba")) {
    logs.error("the simulator runs PTX, not cubins or fat binaries");
    throw Failure(Status::NoBinaryForGpu);
  }
  try {
    Unlocked unlocked;
    module->program = load(image, driver().machine, module->context->state.device, module.get());
  } catch (const Failure &failure) {
    freeAllOf(module.get());
    throw logs.error(failure.what()) ? Failure(failure.status) : failure;
  } catch (...) {
    freeAllOf(module.get());
    throw;
  }
  *handle = driver().add(module)->handle;
}

int attribute(const KernelHandle &handle, int which) {
  const Kernel &kernel = *handle.kernel;
  switch (which) {
  case MaxThreads:
    return int(handle.maxThreads());
  case SharedBytes:
    return int(kernel.staticSharedBytes);
  case ConstantBytes:
    return int(handle.program->constantBank->size);
  case LocalBytes:
    return int(handle.program->functions[kernel.function].stackBytes);
  case Registers:
    // Only ptxas knows. This many never limit occupancy.
    return 32;
  case PtxTarget:
    return handle.program->arch.sm;
  case BinaryTarget:
    return driver().machine.options.gpu.sm;
  case CacheMode:
    return 0;
  case MaxDynamicShared:
    return int(handle.maxDynamicShared);
  case Carveout:
    return handle.carveout;
  case ClusterMustBeSet:
    return kernel.bounds.explicitCluster;
  case NonPortableCluster:
    return handle.nonPortableCluster;
  case ClusterPolicy:
    return handle.clusterPolicy;
  default:
    require(which >= ClusterX && which <= ClusterZ);
    return int(handle.cluster[which - ClusterX]);
  }
}

void setAttribute(KernelHandle &handle, int which, int value) {
  if (which == MaxDynamicShared) {
    require(value >= 0 && u64(value) + handle.kernel->staticSharedBytes <=
                              u64(driver().machine.options.gpu.sharedKiBPerBlock) << 10);
    handle.maxDynamicShared = value;
  } else if (which == Carveout) {
    require(value >= -1 && value <= 100);
    handle.carveout = value;
  } else if (which == NonPortableCluster) {
    handle.nonPortableCluster = value;
  } else if (which == ClusterPolicy) {
    handle.clusterPolicy = value;
  } else {
    require(which >= ClusterX && which <= ClusterZ && value >= 0);
    require(handle.kernel->bounds.cluster[0] == 0, Status::NotPermitted);
    handle.cluster[which - ClusterX] = value;
  }
}

} // namespace

u32 KernelHandle::maxThreads() const {
  // As with a GPU's driver, `.reqntid` has no say here.
  u64 most = kernel->bounds.maxThreads;
  return most ? std::min<u64>(most, 1024) : 1024;
}

RUTILE_SIM_API cuModuleLoadDataEx(Handle *module, const char *image, unsigned count,
                                  const int *options, void **values) {
  return api([&] {
    require(image && (count == 0 || (options && values)));
    loadModule(module, image, {count, options, values});
  });
}

RUTILE_SIM_API cuModuleLoadData(Handle *module, const char *image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

RUTILE_SIM_API cuModuleLoadFatBinary(Handle *module, const char *image) {
  return cuModuleLoadData(module, image);
}

RUTILE_SIM_API cuModuleLoad(Handle *module, const char *path) {
  return api([&] {
    std::ifstream file(&out(path), std::ios::binary);
    require(file.is_open(), Status::FileNotFound);
    std::ostringstream contents;
    contents << file.rdbuf();
    std::string_view image = contents.view();
    loadModule(module, image.substr(0, image.find('\0')), {0, nullptr, nullptr});
  });
}

RUTILE_SIM_API cuModuleUnload(Handle handle) {
  return api([&] {
    auto module = driver().find<Module>(handle);
    driver().objects.erase(handle);
    for (auto [kernel, kernelHandle] : module->kernels)
      driver().objects.erase(kernelHandle);
    drain(*module->context);
    freeAllOf(module.get());
  });
}

RUTILE_SIM_API cuModuleGetFunction(Handle *function, Handle handle, const char *name) {
  return api([&] {
    require(function && name);
    auto module = driver().find<Module>(handle);
    module->context->checkHealth();
    auto found = module->program->kernels.find(name);
    require(found != module->program->kernels.end(), Status::NotFound);
    const Kernel &kernel = found->second;
    Handle &known = module->kernels[&kernel];
    if (!known) {
      auto fresh = driver().add(std::make_shared<KernelHandle>());
      fresh->owner = module->owner;
      fresh->program = module->program;
      fresh->kernel = &kernel;
      fresh->maxDynamicShared = std::max<i64>((48 << 10) - i64{kernel.staticSharedBytes}, 0);
      fresh->cluster = kernel.bounds.cluster;
      known = fresh->handle;
    }
    *function = known;
  });
}

RUTILE_SIM_API cuModuleGetGlobal_v2(DevicePtr *address, size_t *bytes, Handle handle,
                                    const char *name) {
  return api([&] {
    auto module = driver().find<Module>(handle);
    auto found = module->program->globals.find(&out(name));
    require(found != module->program->globals.end(), Status::NotFound);
    if (address)
      *address = found->second.address;
    if (bytes)
      *bytes = found->second.size;
  });
}

RUTILE_SIM_API cuFuncGetAttribute(int *value, int which, Handle function) {
  return api([&] { out(value) = attribute(*driver().find<KernelHandle>(function), which); });
}

RUTILE_SIM_API cuFuncSetAttribute(Handle function, int which, int value) {
  return api([&] { setAttribute(*driver().find<KernelHandle>(function), which, value); });
}

RUTILE_SIM_API cuFuncSetCacheConfig(Handle function, int) {
  return api([&] { driver().find<KernelHandle>(function); });
}

RUTILE_SIM_API cuFuncGetName(const char **name, Handle function) {
  return api([&] { out(name) = driver().find<KernelHandle>(function)->kernel->name.c_str(); });
}

RUTILE_SIM_API cuFuncGetParamInfo(Handle function, size_t index, size_t *offset, size_t *size) {
  return api([&] {
    const std::vector<Slot> &parameters = driver().find<KernelHandle>(function)->kernel->parameters;
    require(index < parameters.size());
    out(offset) = parameters[index].offset;
    if (size)
      *size = parameters[index].size;
  });
}

} // namespace rutile::sim
