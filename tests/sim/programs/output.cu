// The functions that the driver gives to kernels.

#include <cassert>
#include <cstdio>

extern "C" __global__ void print(int n) {
  const char *volatile format = "%u: %d|%5.3d|%x|%lld|%.2f|%e|%c|%s|%.2s|%*d|100%%|%n\n";
  printf(format, threadIdx.x, -n, n, 255, (1LL << 40) + n, n / 2.0f, 1e10, 'x', "text", "text", 3,
         n);
}

extern "C" __global__ void check(unsigned bad) { assert(threadIdx.x != bad); }

extern "C" __global__ void exhaust(unsigned *count) {
  for (*count = 0; malloc(1000); ++*count) {
  }
}
