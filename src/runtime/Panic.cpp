#include "runtime/Panic.h"

#include "runtime/Bundle.h"
#include "rutile/module.h"
#include "support/PerThread.h"
#include "support/Text.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>

namespace rutile::runtime {
namespace {

constexpr size_t pageSize = 4096;

struct alignas(pageSize) Page {
  PanicRecord record;
};

struct State {
  std::mutex mutex;
  Page *page = nullptr; // Never freed: a kernel may write to it at any time.
  std::map<std::string, std::string, std::less<>> locations;
};

State &state() {
  static auto *const instance = new State;
  return *instance;
}

cu::DevicePtr mapPage() {
  constexpr unsigned portableAndMapped = 1 | 2;
  std::scoped_lock lock(state().mutex);
  Page *&page = state().page;
  if (!page)
    page = new Page();
  cu::DevicePtr address = 0;
  if (driver().cuMemHostGetDevicePointer(&address, page, 0) != cu::Success) {
    check(driver().cuMemHostRegister(page, pageSize, portableAndMapped),
          "mapping the panic record");
    check(driver().cuMemHostGetDevicePointer(&address, page, 0), "mapping the panic record");
  }
  return address;
}

/// A stream of its own neither waits for the program's work nor disturbs a capture.
void writeToDevice(cu::DevicePtr variable, cu::DevicePtr value) {
  constexpr unsigned nonBlocking = 1;
  void *stream = nullptr;
  check(driver().cuStreamCreate(&stream, nonBlocking), "preparing a module");
  cu::Result result = driver().cuMemcpyHtoDAsync(variable, &value, sizeof value, stream);
  if (result == cu::Success)
    result = driver().cuStreamSynchronize(stream);
  driver().cuStreamDestroy(stream);
  check(result, "preparing a module");
}

template <typename... Arguments>
std::string number(Arguments... arguments) {
  char digits[400];
  return {digits, std::to_chars(digits, std::end(digits), arguments...).ptr};
}

template <typename Float>
std::string real(Float value) {
  return std::isnan(value) ? "NaN" : number(value, std::chars_format::fixed);
}

std::string format(PanicValue kind, uint64_t bits) {
  switch (kind) {
  case PanicValue::Signed:
    return number(static_cast<int64_t>(bits));
  case PanicValue::Hexadecimal:
    return number(bits, 16);
  case PanicValue::Float:
    return real(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  case PanicValue::Double:
    return real(std::bit_cast<double>(bits));
  case PanicValue::Bool:
    return bits ? "true" : "false";
  default:
    return number(bits);
  }
}

std::string locationOf(const PanicRecord &record) {
  // A module that came from a file is known by the same table as the one that is linked in.
  try {
    rememberLocations(embeddedBundle());
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): the report goes without a location.
  }
  std::scoped_lock lock(state().mutex);
  auto table = state().locations.find(std::to_string(record.locations));
  if (table == state().locations.end())
    return "";
  std::vector<std::string> sites = split(table->second, '\0');
  return record.site >= 1 && record.site <= sites.size() ? " at " + sites[record.site - 1] : "";
}

std::string triple(const uint32_t (&values)[3]) {
  return "(" + number(values[0]) + ", " + number(values[1]) + ", " + number(values[2]) + ")";
}

} // namespace

void attachPanicRecord(cu::Module module) {
  cu::DevicePtr variable = 0;
  size_t size = 0;
  if (driver().cuModuleGetGlobal(&variable, &size, module, panicRecordVariable) == cu::Success &&
      size == sizeof variable)
    writeToDevice(variable, mapPage());
}

void rememberLocations(const bundle::Bundle &bundle) {
  std::scoped_lock lock(state().mutex);
  for (const bundle::Section &section : bundle.sections())
    if (section.kind == bundle::Kind::Locations)
      state().locations.emplace(section.name, section.bytes);
}

std::string describePanic(const PanicRecord &record) {
  std::string_view text(record.text, strnlen(record.text, sizeof record.text));
  size_t nameEnd = std::min(text.find('\n'), text.size());
  std::string report =
      nameEnd ? "kernel '" + std::string(text.substr(0, nameEnd)) + "'" : "a kernel";
  report += " panicked" + locationOf(record) + ": ";
  for (size_t i = nameEnd + 1; i < text.size(); ++i) {
    if (text[i] != panicValueMarker) {
      report += text[i];
      continue;
    }
    if (i + 2 < text.size() && static_cast<unsigned>(text[i + 1] - '0') < maxPanicValues)
      report += format(static_cast<PanicValue>(text[i + 2]), record.values[text[i + 1] - '0']);
    i += 2;
  }
  return report + "\nin block " + triple(record.block) + ", thread " + triple(record.thread);
}

} // namespace rutile::runtime

const char *rutile_panic_report() {
  using namespace rutile::runtime;
  try {
    Page *page = (std::scoped_lock(state().mutex), state().page);
    if (!page || __atomic_load_n(&page->record.written, __ATOMIC_ACQUIRE) == 0)
      return nullptr;
    std::string &report = rutile::perThread<std::string, struct Report>();
    report = describePanic(page->record);
    return report.c_str();
  } catch (...) {
    return nullptr;
  }
}
