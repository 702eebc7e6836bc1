// Feeds the simulator's parser and decoder. Whatever the text, they must load it or refuse it.
#include "sim/Status.h"
#include "sim/isa/Loader.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  using namespace rutile::sim;
  static const Options options = Options::parse("sim:memory=16M", "", "");
  Machine machine(options);
  try {
    load({reinterpret_cast<const char *>(data), size}, machine, 0, nullptr);
  } catch (const Failure &) {
    return 0;
  }
  return 0;
}
