// Functions of libdevice. Each kernel maps one over slots of 8 bytes.

template <class T>
__device__ T &slot(double *slots, int index) {
  return *reinterpret_cast<T *>(slots + index);
}

#define APPLY(T, name, ...)                                                                        \
  extern "C" __global__ void k_##name(double *in, double *out) {                                   \
    T x = slot<T>(in, 4 * threadIdx.x), y = slot<T>(in, 4 * threadIdx.x + 1);                      \
    (void)y;                                                                                       \
    slot<T>(out, threadIdx.x) = name(__VA_ARGS__);                                                 \
  }
#define UNARY(name) APPLY(float, name##f, x) APPLY(double, name, x)
#define BINARY(name) APPLY(float, name##f, x, y) APPLY(double, name, x, y)

UNARY(sin)
UNARY(tan)
UNARY(exp)
UNARY(expm1)
UNARY(log)
UNARY(tanh)
UNARY(asin)
UNARY(cbrt)
UNARY(erf)
UNARY(round)
BINARY(pow)
BINARY(atan2)
BINARY(hypot)
BINARY(fmod)
