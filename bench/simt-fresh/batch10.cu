// The peers of batch 10: the same algorithms, layouts and launch shapes as the Rust kernels.

#include <climits>
#include <cmath>
#include <cstdint>

// pbkdf2

__constant__ uint64_t SHA512_ROUNDS[80] = {
    0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc,
    0x3956c25bf348b538, 0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118,
    0xd807aa98a3030242, 0x12835b0145706fbe, 0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2,
    0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235, 0xc19bf174cf692694,
    0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
    0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5,
    0x983e5152ee66dfab, 0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4,
    0xc6e00bf33da88fc2, 0xd5a79147930aa725, 0x06ca6351e003826f, 0x142929670a0e6e70,
    0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed, 0x53380d139d95b3df,
    0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
    0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30,
    0xd192e819d6ef5218, 0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8,
    0x19a4c116b8d2d0c8, 0x1e376c085141ab53, 0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8,
    0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373, 0x682e6ff3d6b2b8a3,
    0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
    0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b,
    0xca273eceea26619c, 0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178,
    0x06f067aa72176fba, 0x0a637dc5a2c898a6, 0x113f9804bef90dae, 0x1b710b35131c471b,
    0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc, 0x431d67c49c100d4c,
    0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817};

__device__ inline uint64_t rotate_right(uint64_t x, int by) { return x >> by | x << (64 - by); }

__device__ inline uint64_t swap_bytes(uint64_t x) {
  return uint64_t(__byte_perm(uint32_t(x), 0, 0x0123)) << 32 |
         __byte_perm(uint32_t(x >> 32), 0, 0x0123);
}

struct Digest {
  uint64_t words[8];
};

// Overwrites the block `w` with the message schedule.
__device__ __forceinline__ Digest compress(const Digest &state, uint64_t (&w)[16]) {
  const uint64_t *s = state.words;
  uint64_t a = s[0], b = s[1], c = s[2], d = s[3], e = s[4], f = s[5], g = s[6], h = s[7];
#pragma unroll
  for (int t = 0; t < 80; t++) {
    if (t >= 16) {
      uint64_t x = w[(t - 15) & 15], y = w[(t - 2) & 15];
      w[t & 15] += (rotate_right(x, 1) ^ rotate_right(x, 8) ^ x >> 7) + w[(t - 7) & 15] +
                   (rotate_right(y, 19) ^ rotate_right(y, 61) ^ y >> 6);
    }
    uint64_t first = h + (rotate_right(e, 14) ^ rotate_right(e, 18) ^ rotate_right(e, 41)) +
                     ((e & f) ^ (~e & g)) + SHA512_ROUNDS[t] + w[t & 15];
    uint64_t second = (rotate_right(a, 28) ^ rotate_right(a, 34) ^ rotate_right(a, 39)) +
                      ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
  }
  return {{s[0] + a, s[1] + b, s[2] + c, s[3] + d, s[4] + e, s[5] + f, s[6] + g, s[7] + h}};
}

__device__ __forceinline__ Digest keyed(ulonglong2 key, uint64_t pad) {
  const Digest initial = {{0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b,
                           0xa54ff53a5f1d36f1, 0x510e527fade682d1, 0x9b05688c2b3e6c1f,
                           0x1f83d9abfb41bd6b, 0x5be0cd19137e2179}};
  uint64_t block[16] = {swap_bytes(key.x), swap_bytes(key.y)};
#pragma unroll
  for (int k = 0; k < 16; k++)
    block[k] ^= pad;
  return compress(initial, block);
}

// The hash of a key's block, which `state` has taken in, and then of `message`.
__device__ __forceinline__ Digest finish(const Digest &state, const Digest &message) {
  uint64_t block[16] = {};
#pragma unroll
  for (int k = 0; k < 8; k++)
    block[k] = message.words[k];
  block[8] = 1ull << 63;
  block[15] = 8 * (128 + 64);
  return compress(state, block);
}

extern "C" __global__ void pbkdf2(const ulonglong2 *__restrict__ passwords,
                                  const ulonglong2 *__restrict__ salts, int rounds, int n,
                                  ulonglong2 *__restrict__ keys) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  ulonglong2 password = passwords[i], salt = salts[i];
  Digest inner = keyed(password, 0x3636363636363636), outer = keyed(password, 0x5c5c5c5c5c5c5c5c);
  uint64_t block[16] = {swap_bytes(salt.x), swap_bytes(salt.y), 0x0000000180000000};
  block[15] = 8 * (128 + 20);
  Digest link = finish(outer, compress(inner, block)), key = link;
  for (int round = 1; round < rounds; round++) {
    link = finish(outer, finish(inner, link));
#pragma unroll
    for (int k = 0; k < 8; k++)
      key.words[k] ^= link.words[k];
  }
#pragma unroll
  for (int k = 0; k < 4; k++)
    keys[4 * i + k] = {swap_bytes(key.words[2 * k]), swap_bytes(key.words[2 * k + 1])};
}

// big_sqrt

struct alignas(16) U256 {
  uint64_t limbs[4];
};

__device__ inline void shift_right(U256 &x, int by) {
#pragma unroll
  for (int k = 0; k < 3; k++)
    x.limbs[k] = x.limbs[k] >> by | x.limbs[k + 1] << (64 - by);
  x.limbs[3] >>= by;
}

extern "C" __global__ void big_sqrt(const U256 *__restrict__ numbers, int n,
                                    U256 *__restrict__ roots) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  U256 root = {}, rest = numbers[i], bit = {{0, 0, 0, 1ull << 62}};
  for (int step = 0; step < 128; step++) {
    U256 trial, smaller;
#pragma unroll
    for (int k = 0; k < 4; k++)
      trial.limbs[k] = root.limbs[k] | bit.limbs[k];
    uint64_t borrow;
    asm("sub.cc.u64 %0, %5, %9;\n"
        "subc.cc.u64 %1, %6, %10;\n"
        "subc.cc.u64 %2, %7, %11;\n"
        "subc.cc.u64 %3, %8, %12;\n"
        "subc.u64 %4, 0, 0;"
        : "=&l"(smaller.limbs[0]), "=&l"(smaller.limbs[1]), "=&l"(smaller.limbs[2]),
          "=&l"(smaller.limbs[3]), "=l"(borrow)
        : "l"(rest.limbs[0]), "l"(rest.limbs[1]), "l"(rest.limbs[2]), "l"(rest.limbs[3]),
          "l"(trial.limbs[0]), "l"(trial.limbs[1]), "l"(trial.limbs[2]), "l"(trial.limbs[3]));
    shift_right(root, 1);
    if (!borrow) {
      rest = smaller;
#pragma unroll
      for (int k = 0; k < 4; k++)
        root.limbs[k] |= bit.limbs[k];
    }
    shift_right(bit, 2);
  }
  roots[2 * i] = root;
  roots[2 * i + 1] = rest;
}

// http_requests

struct Text {
  const uint8_t *__restrict__ bytes;
  int start, end;

  // The position of the first `byte`, or the end.
  __device__ int find(uint8_t byte) const {
    int at = start;
    while (at < end && bytes[at] != byte)
      at++;
    return at;
  }

  // Removes the text before `separator`, and that too. Fails if there is none.
  __device__ bool split(uint8_t separator, Text &before) {
    before = {bytes, start, find(separator)};
    start = before.end + 1;
    return before.end < end;
  }

  __device__ Text next_line() {
    Text line;
    split('\n', line);
    if (line.start < line.end && bytes[line.end - 1] == '\r')
      line.end--;
    return line;
  }

  __device__ static bool is_space(uint8_t c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r';
  }

  __device__ void trim() {
    while (start < end && is_space(bytes[start]))
      start++;
    while (start < end && is_space(bytes[end - 1]))
      end--;
  }

  template <bool FOLD_CASE = false, int N>
  __device__ bool is(const char (&word)[N]) const {
    if (end - start != N - 1)
      return false;
#pragma unroll
    for (int k = 0; k < N - 1; k++) {
      int fold = FOLD_CASE && word[k] >= 'a' && word[k] <= 'z' ? 0x20 : 0;
      if ((bytes[start + k] | fold) != word[k])
        return false;
    }
    return true;
  }
};

__device__ inline uint4 parse_request(Text text) {
  const uint4 malformed = {0, 0, 0, 0};
  Text line = text.next_line(), name, target;
  if (!line.split(' ', name) || !line.split(' ', target))
    return malformed;
  unsigned method = name.is("GET")      ? 1
                    : name.is("HEAD")   ? 2
                    : name.is("POST")   ? 3
                    : name.is("PUT")    ? 4
                    : name.is("DELETE") ? 5
                                        : 0;
  bool keep_alive = line.is("HTTP/1.1");
  if (!method || !(keep_alive || line.is("HTTP/1.0")))
    return malformed;
  unsigned body_length = 0;
  while (line = text.next_line(), line.start < line.end) {
    if (!line.split(':', name))
      return malformed;
    if (name.is<true>("content-length")) {
      line.trim();
      if (line.start == line.end)
        return malformed;
      body_length = 0;
      for (int at = line.start; at < line.end; at++) {
        unsigned digit = line.bytes[at] - '0';
        uint64_t longer = uint64_t(body_length) * 10 + digit;
        if (digit > 9 || longer > UINT_MAX)
          return malformed;
        body_length = longer;
      }
    } else if (name.is<true>("connection")) {
      line.trim();
      keep_alive = !line.is<true>("close");
    }
  }
  return make_uint4(method, target.end - target.start, body_length, keep_alive);
}

extern "C" __global__ void http_requests(const int *__restrict__ starts,
                                         const uint8_t *__restrict__ text, int n,
                                         uint4 *__restrict__ summaries) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    summaries[i] = parse_request({text, starts[i], starts[i + 1]});
}

// boruvka

struct alignas(8) Edge {
  int target;
  unsigned weight;
};

extern "C" __global__ void boruvka(const int *__restrict__ starts, const Edge *__restrict__ edges,
                                   const int *__restrict__ components, int n,
                                   unsigned long long *__restrict__ heaviest) {
  int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n)
    return;
  int own = components[vertex], end = starts[vertex + 1];
  unsigned long long best = 0;
  for (int at = starts[vertex]; at < end; at++) {
    Edge edge = edges[at];
    if (components[edge.target] != own)
      best = max(best, (unsigned long long)edge.weight << 32 | unsigned(at));
  }
  if (best)
    atomicMax(&heaviest[own], best);
}

// mttkrp

constexpr unsigned RANK = 32;

struct Entry {
  unsigned j, k;
  float value;
};

extern "C" __global__ void mttkrp(const int *__restrict__ starts, const Entry *__restrict__ entries,
                                  const float *__restrict__ b, const float *__restrict__ c,
                                  unsigned n, float *__restrict__ a) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned slice = i / RANK, column = i % RANK;
  float sum = 0;
  for (int at = starts[slice], end = starts[slice + 1]; at < end; at++) {
    Entry entry = entries[at];
    sum += entry.value * b[entry.j * RANK + column] * c[entry.k * RANK + column];
  }
  a[i] = sum;
}

// ewald

constexpr int TILE = 256;

struct Wave {
  float3 vector;
  float weight;
  float2 structure;
};

extern "C" __global__ void ewald(const float4 *__restrict__ atoms, const Wave *__restrict__ waves,
                                 int wave_count, int n, float4 *__restrict__ results) {
  __shared__ Wave tile[TILE];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 atom = i < n ? atoms[i] : float4{};
  float3 field = {};
  float potential = 0;
  for (int first = 0; first < wave_count; first += TILE) {
    tile[threadIdx.x] = waves[first + threadIdx.x];
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < TILE; k++) {
      Wave wave = tile[k];
      float sine, cosine;
      sincosf(wave.vector.x * atom.x + wave.vector.y * atom.y + wave.vector.z * atom.z, &sine,
              &cosine);
      potential += (cosine * wave.structure.x + sine * wave.structure.y) * wave.weight;
      float push = (sine * wave.structure.x - cosine * wave.structure.y) * wave.weight;
      field.x += wave.vector.x * push;
      field.y += wave.vector.y * push;
      field.z += wave.vector.z * push;
    }
    __syncthreads();
  }
  if (i < n)
    results[i] = {field.x * atom.w, field.y * atom.w, field.z * atom.w, 0.5f * potential * atom.w};
}

// eddy_viscosity

struct Grid {
  unsigned size[3];
  float spacing;
};

extern "C" __global__ void eddy_viscosity(const float3 *__restrict__ velocity, Grid grid,
                                          unsigned n, float *__restrict__ viscosity) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= n)
    return;
  unsigned nx = grid.size[0], ny = grid.size[1];
  unsigned cell[3] = {index % nx, index / nx % ny, index / nx / ny}, strides[3] = {1, nx, nx * ny};
  float scale = 0.5f / grid.spacing, g[3][3], square[3][3];
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    unsigned last = grid.size[axis] - 1, stride = strides[axis];
    float3 before = velocity[cell[axis] == 0 ? index + last * stride : index - stride];
    float3 after = velocity[cell[axis] == last ? index - last * stride : index + stride];
    g[axis][0] = (after.x - before.x) * scale;
    g[axis][1] = (after.y - before.y) * scale;
    g[axis][2] = (after.z - before.z) * scale;
  }
#pragma unroll
  for (int i = 0; i < 3; i++)
#pragma unroll
    for (int j = 0; j < 3; j++)
      square[i][j] = g[i][0] * g[0][j] + g[i][1] * g[1][j] + g[i][2] * g[2][j];
  float mean = (square[0][0] + square[1][1] + square[2][2]) / 3.0f, strain = 0, twist = 0;
#pragma unroll
  for (int i = 0; i < 3; i++)
#pragma unroll
    for (int j = 0; j < 3; j++) {
      float s = i == j ? g[i][i] : 0.5f * (g[i][j] + g[j][i]);
      float t = i == j ? square[i][i] - mean : 0.5f * (square[i][j] + square[j][i]);
      strain += s * s;
      twist += t * t;
    }
  float root = sqrtf(twist), length = 0.325f * grid.spacing;
  float below = strain * strain * sqrtf(strain) + twist * sqrtf(root);
  viscosity[index] = below > 0 ? length * length * twist * root / below : 0;
}

// fast_corners

__device__ inline bool has_arc(unsigned ring) {
  ring |= ring << 16;
  unsigned run = ring;
#pragma unroll
  for (int by = 1; by < 9; by++)
    run &= ring >> by;
  return run != 0;
}

__device__ inline int corner_score(const uint8_t *__restrict__ pixel, int width, int threshold) {
  constexpr int DX[16] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
  constexpr int DY[16] = {-3, -3, -2, -1, 0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3};
  int centre = *pixel, compass = 0, contrasts[16];
#pragma unroll
  for (int k = 0; k < 16; k += 4)
    compass += abs(pixel[DY[k] * width + DX[k]] - centre) > threshold;
  if (compass < 2)
    return 0;
  unsigned brighter = 0, darker = 0;
#pragma unroll
  for (int k = 0; k < 16; k++) {
    contrasts[k] = pixel[DY[k] * width + DX[k]] - centre;
    brighter |= (contrasts[k] > threshold) << k;
    darker |= (contrasts[k] < -threshold) << k;
  }
  if (!has_arc(brighter) && !has_arc(darker))
    return 0;
  int score = 0;
#pragma unroll
  for (int k = 0; k < 16; k++)
    score += max(abs(contrasts[k]) - threshold, 0);
  return score;
}

extern "C" __global__ void fast_corners(const uint8_t *__restrict__ pixels, int width, int height,
                                        int threshold, uint16_t *__restrict__ scores) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  bool inside = x >= 3 && y >= 3 && x + 3 < width && y + 3 < height;
  int at = y * width + x;
  scores[at] = inside ? corner_score(pixels + at, width, threshold) : 0;
}

// convex_hull

constexpr int MAX_POINTS = 20;

__device__ inline int turn(int2 a, int2 b, int2 c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

extern "C" __global__ void convex_hull(const int *__restrict__ starts,
                                       const int2 *__restrict__ points, int n,
                                       int2 *__restrict__ hulls) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int start = starts[i], count = starts[i + 1] - start;
  int2 sorted[MAX_POINTS], chain[MAX_POINTS];
  for (int k = 0; k < count; k++) {
    int2 point = points[start + k];
    int at = k;
    for (; at > 0; at--) {
      int2 other = sorted[at - 1];
      if (other.x < point.x || (other.x == point.x && other.y <= point.y))
        break;
      sorted[at] = other;
    }
    sorted[at] = point;
  }
  int corners = -2, twice_area = 0;
#pragma unroll
  for (int upper = 0; upper < 2; upper++) {
    int length = 0;
    for (int k = 0; k < count; k++) {
      int2 point = sorted[upper ? count - 1 - k : k];
      while (length >= 2 && turn(chain[length - 2], chain[length - 1], point) <= 0)
        length--;
      chain[length++] = point;
    }
    corners += length;
    for (int k = 1; k < length; k++)
      twice_area += turn({0, 0}, chain[k - 1], chain[k]);
  }
  hulls[i] = {corners, twice_area};
}

// ising

// xoshiro256++, seeded by SplitMix64, as rand's `SmallRng` is.
struct Generator {
  uint64_t s[4];

  __device__ explicit Generator(uint64_t seed) {
#pragma unroll
    for (int k = 0; k < 4; k++) {
      uint64_t z = seed += 0x9e3779b97f4a7c15;
      z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
      z = (z ^ z >> 27) * 0x94d049bb133111eb;
      s[k] = z ^ z >> 31;
    }
  }

  __device__ uint64_t next() {
    uint64_t result = rotate_right(s[0] + s[3], 41) + s[0], shifted = s[1] << 17;
    s[2] ^= s[0], s[3] ^= s[1], s[1] ^= s[2], s[0] ^= s[3];
    s[2] ^= shifted, s[3] = rotate_right(s[3], 19);
    return result;
  }

  __device__ float uniform() { return uint32_t(next() >> 40) * 0x1p-24f; }
};

__device__ inline int spin(uint64_t lattice, int x, int y) {
  return lattice >> ((y & 7) * 8 + (x & 7)) & 1;
}

extern "C" __global__ void ising(const float *__restrict__ temperatures, uint64_t seed, int sweeps,
                                 int n, uint3 *__restrict__ totals) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Generator generator(seed + i);
  float small_step = expf(-4.0f / temperatures[i]), large_step = expf(-8.0f / temperatures[i]);
  uint64_t lattice = generator.next();
  unsigned sum = 0, squares = 0, flips = 0;
  for (int sweep = 0; sweep < sweeps; sweep++) {
#pragma unroll
    for (int y = 0; y < 8; y++)
#pragma unroll
      for (int x = 0; x < 8; x++) {
        int up = spin(lattice, x + 1, y) + spin(lattice, x + 7, y) + spin(lattice, x, y + 1) +
                 spin(lattice, x, y + 7);
        int aligned = spin(lattice, x, y) ? up : 4 - up;
        float chance = aligned == 4 ? large_step : aligned == 3 ? small_step : 1.0f;
        if (generator.uniform() < chance) {
          lattice ^= 1ull << (y * 8 + x);
          flips++;
        }
      }
    unsigned magnetisation = abs(2 * __popcll(lattice) - 64);
    sum += magnetisation;
    squares += magnetisation * magnetisation;
  }
  totals[i] = {sum, squares, flips};
}

// line_breaks

constexpr int MAX_WORDS = 96;

// A layout is its badness and its number of lines.
extern "C" __global__ void line_breaks(const int *__restrict__ starts,
                                       const uint8_t *__restrict__ words, int width, int n,
                                       uint2 *__restrict__ layouts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int start = starts[i], count = starts[i + 1] - start;
  uint2 best[MAX_WORDS + 1];
  best[count] = {0, 0};
  for (int first = count - 1; first >= 0; first--) {
    uint2 least = {UINT_MAX, UINT_MAX};
    int room = width + 1;
    for (int next = first + 1; next <= count; next++) {
      room -= words[start + next - 1] + 1;
      if (room < 0)
        break;
      uint2 rest = best[next];
      unsigned badness = next == count ? 0 : rest.x + room * room, lines = rest.y + 1;
      if (badness < least.x || (badness == least.x && lines < least.y))
        least = {badness, lines};
    }
    best[first] = least;
  }
  layouts[i] = best[0];
}

// gorilla

struct Bits {
  const uint64_t *__restrict__ words;
  unsigned position;

  __device__ uint64_t take(unsigned count) {
    unsigned word = position / 64, used = position % 64;
    position += count;
    uint64_t bits = words[word] << used;
    if (used + count > 64)
      bits |= words[word + 1] >> (64 - used);
    return bits >> (64 - count);
  }
};

extern "C" __global__ void gorilla(const int *__restrict__ starts,
                                   const uint64_t *__restrict__ words, int samples, int n,
                                   double3 *__restrict__ summaries) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Bits bits = {words + starts[i], 0};
  unsigned leading = 0, length = 64;
  uint64_t previous = 0;
  double least = INFINITY, greatest = -INFINITY, sum = 0;
  for (int k = 0; k < samples; k++) {
    if (bits.take(1)) {
      if (bits.take(1)) {
        leading = bits.take(5);
        length = bits.take(6) + 1;
      }
      previous ^= bits.take(length) << (64 - leading - length);
    }
    double value = __longlong_as_double(previous);
    least = fmin(least, value);
    greatest = fmax(greatest, value);
    sum += value;
  }
  summaries[i] = {least, greatest, sum};
}
