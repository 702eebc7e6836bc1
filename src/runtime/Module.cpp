// Choosing an image from a bundle, and loading it.
#include "rutile/module.h"
#include "runtime/Bundle.h"
#include "runtime/Driver.h"
#include "runtime/Guard.h"
#include "runtime/Panic.h"
#include "target/Driver.h"

#include <cstring>

namespace rutile::runtime {
namespace {

/// Whether a failure is the image's, so that another image may yet load.
bool blamesImage(cu::Result result) {
  return result == cu::InvalidImage || result == cu::NoBinaryForGpu || result == cu::InvalidPtx ||
         result == cu::UnsupportedPtxVersion || result == cu::InvalidSource;
}

cu::Result loadImage(const bundle::Section &image, cu::Module &module, std::string &complaint) {
  constexpr int errorLogBuffer = 5, errorLogSize = 6;
  char log[4096] = "";
  int options[] = {errorLogBuffer, errorLogSize};
  void *values[] = {log, reinterpret_cast<void *>(sizeof log - 1)};
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a section ends in a zero.
  cu::Result result = driver().cuModuleLoadDataEx(&module, image.bytes.data(), 2, options, values);
  complaint = log;
  return result;
}

cu::Module load(const bundle::Bundle &bundle) {
  DeviceInfo device = currentDeviceInfo();
  target::PtxVersion driverPtx =
      target::releaseOfCuda(device.cudaVersion).value_or(target::Release()).ptx;
  cu::Result result = cu::NoBinaryForGpu;
  std::string complaint;
  for (const bundle::Section *image : bundle.imagesFor(device.sm, driverPtx)) {
    cu::Module module = nullptr;
    result = loadImage(*image, module, complaint);
    if (result == cu::Success) {
      try {
        rememberLocations(bundle);
        attachPanicRecord(module);
      } catch (const Error &) {
        driver().cuModuleUnload(module);
        throw;
      }
      return module;
    }
    if (!blamesImage(result))
      check(result, "loading the kernels");
  }

  std::string gpu = target::Arch{device.sm}.str();
  std::string message = "no kernel image runs on this " + gpu + " GPU, whose driver has CUDA " +
                        std::to_string(device.cudaVersion / 1000) + "." +
                        std::to_string(device.cudaVersion % 1000 / 10) + " and reads PTX up to " +
                        driverPtx.str() + ": the program holds " + bundle.describeImages() +
                        "; build it with `--arch " + gpu + "`";
  if (result != cu::NoBinaryForGpu)
    message += "\nthe last image that was tried gave " + driver().describe(result);
  throw DriverError(result, complaint.empty() ? message : message + "\n" + complaint);
}

} // namespace
} // namespace rutile::runtime

using namespace rutile;

RutileStatus rutile_module_load(const void *bundle, size_t size, void **module) {
  return runtime::guard([&] {
    if (!bundle) {
      *module = runtime::load(runtime::embeddedBundle());
      return;
    }
    // A copy has the alignment that the driver wants of a cubin.
    std::string bytes(static_cast<const char *>(bundle), size);
    *module = runtime::load(bundle::Bundle(bytes));
  });
}

RutileStatus rutile_module_attach(void *module) {
  return runtime::guard(
      [&] { runtime::attachPanicRecord(static_cast<runtime::cu::Module>(module)); });
}
