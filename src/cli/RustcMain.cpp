// rutile-rustc: the rustc wrapper.
#include "build/Wrapper.h"
#include "support/Diagnostic.h"

#include <algorithm>

int main(int argc, char **argv) try {
  if (argc < 2) {
    rutile::Diagnostic{.message = "`rutile-rustc` is started by cargo, in place of rustc",
                       .help = "run `cargo rutile build`"}
        .print(false);
    return 2;
  }
  return rutile::build::wrapRustc({argv + 1, argv + argc});
} catch (const std::exception &error) {
  bool asJson = std::count(argv, argv + argc, std::string_view("--error-format=json")) != 0;
  rutile::Diagnostic{error.what()}.print(asJson);
  return 1;
}
