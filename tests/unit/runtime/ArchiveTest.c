/* Links as C, and has the runtime throw and catch an exception inside. */

#include "rutile/tile.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void expect(int holds, const char *what) {
  if (!holds) {
    printf("expected %s; the last error is: %s\n", what, rutile_last_error());
    ++failures;
  }
}

int main(void) {
  expect(rutile_configure(RUTILE_ABI_VERSION + 1, NULL) != 0, "a later version to be refused");
  expect(strstr(rutile_last_error(), "one installation") != NULL, "the way out");
  expect(rutile_configure(RUTILE_ABI_VERSION, "/no/such/folder") == 0, "this version to be taken");

  void *function = NULL;
  expect(rutile_driver_function("cuInit", &function) != 0, "no simulator to be found");
  expect(strstr(rutile_last_error(), "/no/such/folder") != NULL, "the places that were searched");
  expect(strstr(rutile_last_error(), "RUTILE_LIB_DIR") != NULL, "the way out");

  expect(dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD) == NULL, "no C++ library to be loaded");
  return failures;
}
