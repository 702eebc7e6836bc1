// The kernels of rust/src/kernels.rs in CUDA C++: the same algorithms and launch shapes, with
// 32-bit indices and no bounds checks.

constexpr int BLOCK = 256;
constexpr int WARPS = BLOCK / 32;
constexpr int TILE = 32;
constexpr int TILE_ROWS = 8;
constexpr int BINS = 256;
constexpr unsigned ALL_LANES = 0xffffffff;

#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)

KERNEL(BLOCK)
vecadd(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ sum, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n)
    sum[i] = a[i] + b[i];
}

KERNEL(BLOCK) saxpy(float a, const float *__restrict__ x, float *__restrict__ y, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n)
    y[i] += a * x[i];
}

__device__ float warpSum(float value) {
  for (int flip = 16; flip > 0; flip /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, flip);
  return value;
}

KERNEL(BLOCK) reduce(const float *__restrict__ input, float *__restrict__ total, int n) {
  __shared__ float sums[WARPS];
  float sum = 0;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK)
    sum += input[i];
  sum = warpSum(sum);
  if (threadIdx.x % 32 == 0)
    sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 32) {
    sum = warpSum(threadIdx.x < WARPS ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0)
      atomicAdd(total, sum);
  }
}

// The sum of `value` over the threads before this one, and over the whole block.
__device__ uint2 blockScan(unsigned value) {
  __shared__ unsigned totals[WARPS];
  unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, running = value;
  for (unsigned delta = 1; delta < 32; delta *= 2) {
    unsigned below = __shfl_up_sync(ALL_LANES, running, delta);
    if (lane >= delta)
      running += below;
  }
  if (lane == 31)
    totals[warp] = running;
  __syncthreads();
  unsigned before = running - value, all = 0;
  for (unsigned other = 0; other < WARPS; ++other) {
    before += other < warp ? totals[other] : 0;
    all += totals[other];
  }
  __syncthreads();
  return {before, all};
}

KERNEL(BLOCK) scan_totals(const uint4 *__restrict__ input, unsigned *__restrict__ totals, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  uint4 v = i < n ? input[i] : uint4{};
  unsigned all = blockScan(v.x + v.y + v.z + v.w).y;
  if (threadIdx.x == 0)
    totals[blockIdx.x] = all;
}

KERNEL(BLOCK)
scan_offsets(const unsigned *__restrict__ totals, unsigned *__restrict__ offsets, int n) {
  unsigned carry = 0;
  for (int start = 0; start < n; start += BLOCK) {
    int i = start + threadIdx.x;
    uint2 scan = blockScan(i < n ? totals[i] : 0);
    if (i < n)
      offsets[i] = carry + scan.x;
    carry += scan.y;
  }
}

KERNEL(BLOCK)
scan_apply(const uint4 *__restrict__ input, const unsigned *__restrict__ offsets,
           uint4 *__restrict__ output, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  uint4 v = i < n ? input[i] : uint4{};
  v.x += offsets[blockIdx.x] + blockScan(v.x + v.y + v.z + v.w).x;
  v.y += v.x;
  v.z += v.y;
  v.w += v.z;
  if (i < n)
    output[i] = v;
}

KERNEL(BLOCK) histogram(const unsigned *__restrict__ words, unsigned *__restrict__ bins, int n) {
  __shared__ unsigned counts[BINS];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) {
    unsigned word = words[i];
    for (int shift = 0; shift < 32; shift += 8)
      atomicAdd_block(&counts[(word >> shift) & 0xff], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

KERNEL(TILE *TILE_ROWS)
transpose(const float *__restrict__ input, float *__restrict__ output, int n) {
  __shared__ float tile[TILE][TILE + 1];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int step = 0; step < TILE; step += TILE_ROWS)
    tile[y + step][x] = input[(top + y + step) * n + left + x];
  __syncthreads();
  for (int step = 0; step < TILE; step += TILE_ROWS)
    output[(left + y + step) * n + top + x] = tile[x][y + step];
}

KERNEL(TILE *TILE_ROWS)
stencil(const float *__restrict__ input, float *__restrict__ output, int width, int height) {
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE_ROWS + threadIdx.y;
  if (x >= width || y >= height)
    return;
  int i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
    output[i] = input[i];
  else
    output[i] = 0.5f * input[i] +
                0.125f * (input[i - 1] + input[i + 1] + input[i - width] + input[i + width]);
}

KERNEL(BLOCK) nbody(const float4 *__restrict__ bodies, float4 *__restrict__ accelerations, int n) {
  __shared__ float4 tile[BLOCK];
  int i = blockIdx.x * BLOCK + threadIdx.x;
  float4 own = bodies[i], sum = {};
  for (int start = 0; start < n; start += BLOCK) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < BLOCK; ++j) {
      float4 other = tile[j];
      float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      float pull = other.w * inverse * inverse * inverse;
      sum.x += dx * pull;
      sum.y += dy * pull;
      sum.z += dz * pull;
    }
    __syncthreads();
  }
  accelerations[i] = sum;
}

KERNEL(TILE *TILE)
sgemm(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
  __shared__ float tileA[TILE][TILE], tileB[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tileA[y][x] = a[row * n + start + x];
    tileB[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; ++k)
      sum += tileA[y][k] * tileB[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__device__ float normalCdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float series = k * (0.31938153f +
                      k * (-0.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302744f))));
  float tail = 0.3989423f * expf(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

KERNEL(BLOCK)
black_scholes(const float *__restrict__ price, const float *__restrict__ strike,
              const float *__restrict__ years, float rate, float volatility,
              float *__restrict__ call, float *__restrict__ put, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= n)
    return;
  float s = price[i], x = strike[i], t = years[i];
  float spread = volatility * sqrtf(t);
  float d1 = (logf(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread;
  float n1 = normalCdf(d1), n2 = normalCdf(d1 - spread);
  float discounted = x * expf(-rate * t);
  call[i] = s * n1 - discounted * n2;
  put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
