#include "rutile/runtime.h"

// Stands in until kernels record their panics.
RUTILE_API __attribute__((weak)) const char *rutile_panic_report() { return nullptr; }
