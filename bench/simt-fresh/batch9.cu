// The peers of batch 9: the same algorithms, layouts and launch shapes as the Rust kernels.

#include <climits>
#include <cmath>
#include <cstdint>
#include <cstring>

__device__ inline uint64_t rotate_left(uint64_t x, int by) { return x << by | x >> (64 - by); }

// xxhash

constexpr uint64_t P1 = 0x9e3779b185ebca87, P2 = 0xc2b2ae3d27d4eb4f, P3 = 0x165667b19e3779f9,
                   P4 = 0x85ebca77c2b2ae63, P5 = 0x27d4eb2f165667c5;

template <typename T>
__device__ inline T read_unaligned(const uint8_t *bytes) {
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

__device__ inline uint64_t absorb(uint64_t lane, uint64_t word) {
  return rotate_left(lane + word * P2, 31) * P1;
}

extern "C" __global__ void xxhash(const int *__restrict__ starts, const uint8_t *__restrict__ keys,
                                  uint64_t seed, int n, uint64_t *__restrict__ hashes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int at = starts[i], end = starts[i + 1], length = end - at;
  uint64_t hash = seed + P5;
  if (length >= 32) {
    uint64_t lanes[4] = {seed + P1 + P2, seed + P2, seed, seed - P1};
    for (; at + 32 <= end; at += 32) {
#pragma unroll
      for (int k = 0; k < 4; k++)
        lanes[k] = absorb(lanes[k], read_unaligned<uint64_t>(keys + at + 8 * k));
    }
    hash = rotate_left(lanes[0], 1) + rotate_left(lanes[1], 7) + rotate_left(lanes[2], 12) +
           rotate_left(lanes[3], 18);
#pragma unroll
    for (int k = 0; k < 4; k++)
      hash = (hash ^ absorb(0, lanes[k])) * P1 + P4;
  }
  hash += length;
  for (; at + 8 <= end; at += 8)
    hash = rotate_left(hash ^ absorb(0, read_unaligned<uint64_t>(keys + at)), 27) * P1 + P4;
  if (at + 4 <= end) {
    hash = rotate_left(hash ^ read_unaligned<uint32_t>(keys + at) * P1, 23) * P2 + P3;
    at += 4;
  }
  for (; at < end; at++)
    hash = rotate_left(hash ^ keys[at] * P5, 11) * P1;
  hash = (hash ^ hash >> 33) * P2;
  hash = (hash ^ hash >> 29) * P3;
  hashes[i] = hash ^ hash >> 32;
}

// long_division

template <int N>
struct alignas(16) Limbs {
  uint32_t at[N];
};

struct Division {
  uint32_t quotient[9], remainder[8];
};

__device__ inline uint64_t join(uint32_t high, uint32_t low) { return uint64_t(high) << 32 | low; }

extern "C" __global__ void long_division(const Limbs<16> *__restrict__ dividends,
                                         const Limbs<8> *__restrict__ divisors, int n,
                                         Division *__restrict__ results) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Limbs<16> a = dividends[i];
  Limbs<8> b = divisors[i];
  int shift = __clz(b.at[7]);
  uint32_t rest[17], divisor[8];
#pragma unroll
  for (int k = 0; k < 8; k++)
    divisor[k] = __funnelshift_l(k ? b.at[k - 1] : 0, b.at[k], shift);
#pragma unroll
  for (int k = 0; k < 17; k++)
    rest[k] = __funnelshift_l(k ? a.at[k - 1] : 0, k < 16 ? a.at[k] : 0, shift);
  Division result;
#pragma unroll
  for (int place = 8; place >= 0; place--) {
    uint32_t *window = rest + place;
    uint64_t top = join(window[8], window[7]);
    uint32_t digit = min(top / divisor[7], uint64_t(UINT_MAX));
    uint64_t left = top - uint64_t(digit) * divisor[7];
    while (left <= UINT_MAX && uint64_t(digit) * divisor[6] > join(left, window[6])) {
      digit--;
      left += divisor[7];
    }
    uint32_t carry = 0;
#pragma unroll
    for (int k = 0; k < 8; k++) {
      uint64_t product = uint64_t(divisor[k]) * digit + carry;
      carry = uint32_t(product >> 32) + (window[k] < uint32_t(product));
      window[k] -= uint32_t(product);
    }
    if (window[8] < carry) {
      digit--;
      uint64_t sum = 0;
#pragma unroll
      for (int k = 0; k < 8; k++) {
        sum = (sum >> 32) + window[k] + divisor[k];
        window[k] = sum;
      }
    }
    window[8] = 0;
    result.quotient[place] = digit;
  }
#pragma unroll
  for (int k = 0; k < 8; k++)
    result.remainder[k] = __funnelshift_r(rest[k], rest[k + 1], shift);
  results[i] = result;
}

// ipv6

struct Address {
  uint16_t groups[8];
  uint32_t valid;
};

// The number of groups, or -1 if the list is malformed or has more than `room`.
__device__ inline int parse_list(const uint8_t *__restrict__ text, int at, int end,
                                 uint16_t *groups, int room) {
  if (at == end)
    return 0;
  for (int count = 0; count < room; at++) {
    int first = at;
    uint32_t value = 0;
    for (; at < end && text[at] != ':'; at++) {
      uint32_t digit = text[at] - '0', letter = (text[at] | 32) - 'a';
      if (digit > 9 && letter > 5)
        return -1;
      value = value * 16 + (digit <= 9 ? digit : letter + 10);
    }
    if (at == first || at - first > 4)
      return -1;
    groups[count++] = value;
    if (at == end)
      return count;
  }
  return -1;
}

__device__ inline bool parse_address(const uint8_t *__restrict__ text, int start, int end,
                                     uint16_t *groups) {
  int gap = start;
  while (gap + 1 < end && !(text[gap] == ':' && text[gap + 1] == ':'))
    gap++;
  if (gap + 1 >= end)
    return parse_list(text, start, end, groups, 8) == 8;
  int before = parse_list(text, start, gap, groups, 7);
  if (before < 0)
    return false;
  uint16_t tail[7];
  int after = parse_list(text, gap + 2, end, tail, 7 - before);
  for (int k = 0; k < after; k++)
    groups[8 - after + k] = tail[k];
  return after >= 0;
}

extern "C" __global__ void ipv6(const int *__restrict__ starts, const uint8_t *__restrict__ text,
                                int n, Address *__restrict__ addresses) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Address address = {{}, 1};
  addresses[i] =
      parse_address(text, starts[i], starts[i + 1], address.groups) ? address : Address{};
}

// louvain

constexpr int MAX_DEGREE = 32;

struct Candidate {
  int community, links;
};

extern "C" __global__ void louvain(const int *__restrict__ starts, const int *__restrict__ edges,
                                   const int *__restrict__ communities,
                                   const int *__restrict__ volumes, int ends, int n,
                                   int *__restrict__ choices) {
  int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n)
    return;
  int start = starts[vertex], end = starts[vertex + 1], degree = end - start;
  int own = communities[vertex], count = 1;
  Candidate candidates[MAX_DEGREE + 1];
  candidates[0] = {own, 0};
  for (int edge = start; edge < end; edge++) {
    int community = communities[edges[edge]], k = 0;
    while (k < count && candidates[k].community != community)
      k++;
    if (k < count)
      candidates[k].links++;
    else
      candidates[count++] = {community, 1};
  }
  int best = own;
  int64_t most = int64_t(candidates[0].links) * ends - int64_t(degree) * (volumes[own] - degree);
  for (int k = 1; k < count; k++) {
    Candidate one = candidates[k];
    int64_t gain = int64_t(one.links) * ends - int64_t(degree) * volumes[one.community];
    if (gain > most || (gain == most && one.community < best)) {
      most = gain;
      best = one.community;
    }
  }
  choices[vertex] = best;
}

// shake

__device__ inline float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline float3 operator*(float3 a, float b) { return {a.x * b, a.y * b, a.z * b}; }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Water {
  float3 atoms[3];
};

template <int A, int B>
__device__ inline bool correct(const Water &old, Water &now, float length, float tolerance) {
  constexpr float INVERSE_MASSES[3] = {1 / 15.999f, 1 / 1.008f, 1 / 1.008f};
  float3 bond = now.atoms[A] - now.atoms[B];
  float wanted = length * length, error = wanted - dot(bond, bond);
  if (fabsf(error) <= tolerance * wanted)
    return false;
  float3 along = old.atoms[A] - old.atoms[B];
  float3 push = along * (error / (2 * (INVERSE_MASSES[A] + INVERSE_MASSES[B]) * dot(bond, along)));
  now.atoms[A] = now.atoms[A] + push * INVERSE_MASSES[A];
  now.atoms[B] = now.atoms[B] - push * INVERSE_MASSES[B];
  return true;
}

extern "C" __global__ void shake(const Water *__restrict__ positions,
                                 const Water *__restrict__ velocities, float step, float tolerance,
                                 int n, Water *__restrict__ next) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Water old = positions[i], now;
#pragma unroll
  for (int atom = 0; atom < 3; atom++)
    now.atoms[atom] = old.atoms[atom] + velocities[i].atoms[atom] * step;
  for (int sweep = 0; sweep < 50; sweep++) {
    bool moved = correct<0, 1>(old, now, 0.9572f, tolerance);
    moved |= correct<0, 2>(old, now, 0.9572f, tolerance);
    moved |= correct<1, 2>(old, now, 1.5139f, tolerance);
    if (!moved)
      break;
  }
  next[i] = now;
}

// voxel_rays

constexpr unsigned SIDE = 256;

struct Camera {
  float3 eye, corner, right, down;
};

struct Axis {
  int cell, step;
  float next_crossing, period;

  __device__ Axis(float origin, float direction) {
    float whole = floorf(origin);
    cell = int(whole);
    step = direction < 0 ? -1 : 1;
    period = 1 / fabsf(direction);
    next_crossing = (direction < 0 ? origin - whole : whole + 1 - origin) * period;
  }

  __device__ void advance() {
    cell += step;
    next_crossing += period;
  }
};

extern "C" __global__ void voxel_rays(Camera camera, const uint32_t *__restrict__ solid, int width,
                                      int height, uint32_t *__restrict__ hits) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height)
    return;
  float3 direction = camera.corner + camera.right * column + camera.down * row;
  Axis x(camera.eye.x, direction.x), y(camera.eye.y, direction.y), z(camera.eye.z, direction.z);
  uint32_t hit = 0;
  for (;;) {
    int face;
    if (x.next_crossing <= y.next_crossing && x.next_crossing <= z.next_crossing) {
      x.advance();
      face = 1;
    } else if (y.next_crossing <= z.next_crossing) {
      y.advance();
      face = 2;
    } else {
      z.advance();
      face = 3;
    }
    if (unsigned(x.cell | y.cell | z.cell) >= SIDE)
      break;
    uint32_t voxel = (x.cell * SIDE + y.cell) * SIDE + z.cell;
    if (solid[voxel / 32] >> voxel % 32 & 1) {
      hit = 4 * voxel + face;
      break;
    }
  }
  hits[row * width + column] = hit;
}

// poker

// The numbers of rand's SmallRng: xoshiro256++, seeded by SplitMix64.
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

  __device__ uint32_t word() {
    uint64_t result = rotate_left(s[0] + s[3], 23) + s[0], shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate_left(s[3], 45);
    return result >> 32;
  }

  // Canon's method: a second word is drawn only if it could carry into the result.
  __device__ uint32_t below(uint32_t limit) {
    uint64_t scaled = uint64_t(word()) * limit;
    if (uint32_t(scaled) > -limit)
      scaled += __umulhi(word(), limit);
    return scaled >> 32;
  }
};

enum Category {
  HIGH_CARD,
  PAIR,
  TWO_PAIRS,
  THREE,
  STRAIGHT,
  FLUSH,
  FULL_HOUSE,
  FOUR,
  STRAIGHT_FLUSH
};

__device__ inline uint32_t hand(Category category, uint32_t ranks, uint32_t kickers = 0) {
  return category << 26 | ranks << 13 | kickers;
}

__device__ inline uint32_t best(uint32_t ranks, int count) {
  while (__popc(ranks) > count)
    ranks &= ranks - 1;
  return ranks;
}

__device__ inline uint32_t runs_of_five(uint32_t ranks) {
  uint32_t line = ranks << 1 | ranks >> 12;
  return line & line >> 1 & line >> 2 & line >> 3 & line >> 4;
}

__device__ inline uint32_t hand_of(uint64_t cards) {
  uint32_t flush = 0, ones = 0, twos = 0, threes = 0, four = 0;
#pragma unroll
  for (int k = 0; k < 4; k++) {
    uint32_t suit = cards >> 16 * k & 0xffff;
    if (__popc(suit) >= 5)
      flush = suit;
    four |= threes & suit;
    threes |= twos & suit;
    twos |= ones & suit;
    ones |= suit;
  }
  if (flush) {
    uint32_t starts = runs_of_five(flush);
    return starts ? hand(STRAIGHT_FLUSH, best(starts, 1)) : hand(FLUSH, best(flush, 5));
  }
  if (four)
    return hand(FOUR, four, best(ones ^ four, 1));
  if (threes && __popc(twos) > 1) {
    uint32_t three = best(threes, 1);
    return hand(FULL_HOUSE, three, best(twos ^ three, 1));
  }
  if (uint32_t starts = runs_of_five(ones))
    return hand(STRAIGHT, best(starts, 1));
  if (threes)
    return hand(THREE, threes, best(ones ^ threes, 2));
  if (__popc(twos) > 1) {
    uint32_t pairs = best(twos, 2);
    return hand(TWO_PAIRS, pairs, best(ones ^ pairs, 1));
  }
  if (twos)
    return hand(PAIR, twos, best(ones ^ twos, 3));
  return hand(HIGH_CARD, best(ones, 5));
}

extern "C" __global__ void poker(const ulonglong2 *__restrict__ games, int deals, int n,
                                 uint2 *__restrict__ scores) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  ulonglong2 game = games[i];
  Generator generator(i);
  uint2 score = {0, 0};
  for (int deal = 0; deal < deals; deal++) {
    uint64_t board = 0;
    while (__popcll(board) < 5) {
      uint32_t card = generator.below(52);
      board |= 1ull << (card % 4 * 16 + card / 4) & ~(game.x | game.y);
    }
    uint32_t ours = hand_of(game.x | board), theirs = hand_of(game.y | board);
    score.x += ours > theirs;
    score.y += ours == theirs;
  }
  scores[i] = score;
}

// rans_decode

constexpr int SCALE_BITS = 10, SLOTS = 1 << SCALE_BITS, MESSAGE = 128;

struct alignas(4) Slot {
  uint8_t symbol, frequency;
  uint16_t offset;
};

extern "C" __global__ void rans_decode(const Slot *__restrict__ slots,
                                       const int *__restrict__ starts,
                                       const uint16_t *__restrict__ words, int n,
                                       uint4 *__restrict__ messages) {
  __shared__ Slot table[SLOTS];
#pragma unroll
  for (int k = 0; k < SLOTS; k += 256)
    table[k + threadIdx.x] = slots[k + threadIdx.x];
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int at = starts[i];
  uint32_t state = uint32_t(words[at]) << 16 | words[at + 1];
  at += 2;
  for (int part = 0; part < MESSAGE / 16; part++) {
    uint32_t packed[4] = {};
#pragma unroll
    for (int k = 0; k < 16; k++) {
      Slot slot = table[state % SLOTS];
      state = slot.frequency * (state >> SCALE_BITS) + slot.offset;
      if (state < 1 << 16)
        state = state << 16 | words[at++];
      packed[k / 4] |= uint32_t(slot.symbol) << k % 4 * 8;
    }
    messages[i * (MESSAGE / 16) + part] = {packed[0], packed[1], packed[2], packed[3]};
  }
}

// sonar

constexpr int BINS = 1024;

struct Survey {
  float corner[2], pixel_size, nearest_range, bins_per_metre, radians_per_metre;
};

extern "C" __global__ void sonar(Survey survey, const float3 *__restrict__ track,
                                 const float2 *__restrict__ echoes, int pings, int width,
                                 int height, float2 *__restrict__ image) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height)
    return;
  float3 spot = {survey.corner[0] + column * survey.pixel_size,
                 survey.corner[1] + row * survey.pixel_size, 0};
  float2 sum = {0, 0};
  for (int ping = 0; ping < pings; ping++) {
    float3 way = track[ping] - spot;
    float range = sqrtf(dot(way, way));
    float place = (range - survey.nearest_range) * survey.bins_per_metre;
    if (place >= 0 && place < BINS - 1) {
      int bin = int(place);
      float2 near = echoes[ping * BINS + bin], far = echoes[ping * BINS + bin + 1];
      float part = place - truncf(place), sine, cosine;
      float re = near.x + (far.x - near.x) * part, im = near.y + (far.y - near.y) * part;
      sincosf(range * survey.radians_per_metre, &sine, &cosine);
      sum.x += re * cosine - im * sine;
      sum.y += re * sine + im * cosine;
    }
  }
  image[row * width + column] = sum;
}

// bond_yields

enum Schedule { BULLET, SINKING, STEP_UP };

struct alignas(16) Bond {
  double price, coupon, stub;
  int payments;
  Schedule kind;
};

extern "C" __global__ void bond_yields(const Bond *__restrict__ bonds, int n,
                                       double2 *__restrict__ results) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Bond bond = bonds[i];
  double part = 1.0 / bond.payments, rate = bond.coupon;
  int rise = bond.kind == STEP_UP ? bond.payments / 2 : INT_MAX;
  double2 result = {NAN, NAN};
  for (int steps = 0; steps < 20; steps++) {
    double factor = 1 / (1 + rate), discount = pow(factor, bond.stub), time = bond.stub;
    double value = 0, weighted = 0;
    for (int k = 0; k < bond.payments; k++) {
      double cash;
      if (bond.kind == SINKING)
        cash = part + bond.coupon * (1 - part * k);
      else
        cash = (k >= rise ? 1.5 * bond.coupon : bond.coupon) + (k + 1 == bond.payments ? 1.0 : 0.0);
      double present = cash * discount;
      value += present;
      weighted += time * present;
      discount *= factor;
      time += 1;
    }
    double fall = weighted * factor, step = (value - bond.price) / fall;
    rate += step;
    if (fabs(step) < 1e-10) {
      result = {2 * rate, 0.5 * fall / value};
      break;
    }
  }
  results[i] = result;
}

// range_sums

constexpr unsigned FANOUT = 32, ALL_LANES = 0xffffffff;
constexpr int DEPTH = 4;

struct Levels {
  unsigned first[DEPTH];
};

struct alignas(8) Entry {
  uint32_t key, amount;
};

extern "C" __global__ void range_sums(Levels levels, const uint32_t *__restrict__ nodes,
                                      const Entry *__restrict__ rows,
                                      const uint2 *__restrict__ queries, unsigned n,
                                      uint2 *__restrict__ answers) {
  unsigned query = (blockIdx.x * blockDim.x + threadIdx.x) / FANOUT, lane = threadIdx.x % FANOUT;
  if (query >= n)
    return;
  uint2 range = queries[query];
  unsigned at = 0, count = 0, sum = 0;
#pragma unroll
  for (int level = 0; level < DEPTH; level++) {
    uint32_t greatest = nodes[(levels.first[level] + at) * FANOUT + lane];
    at = at * FANOUT + __popc(__ballot_sync(ALL_LANES, greatest < range.x));
  }
  for (;; at++) {
    Entry entry = rows[at * FANOUT + lane];
    if (entry.key >= range.x && entry.key <= range.y) {
      count++;
      sum += entry.amount;
    }
    if (__any_sync(ALL_LANES, entry.key > range.y))
      break;
  }
  uint2 totals = {__reduce_add_sync(ALL_LANES, count), __reduce_add_sync(ALL_LANES, sum)};
  if (lane == 0)
    answers[query] = totals;
}

// stereo

constexpr int RADIUS = 2, WINDOW = 2 * RADIUS + 1, DISPARITIES = 32, UNKNOWN = 255;

extern "C" __global__ void stereo(const uint32_t *__restrict__ left,
                                  const uint32_t *__restrict__ right, int width, int height,
                                  uint8_t *__restrict__ disparities) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  if (x < RADIUS + DISPARITIES - 1 || x + RADIUS >= width || y < RADIUS || y + RADIUS >= height) {
    disparities[y * width + x] = UNKNOWN;
    return;
  }
  int corner = (y - RADIUS) * width + x - RADIUS, winner = 0;
  uint32_t least = UINT_MAX, second = UINT_MAX;
  for (int shift = 0; shift < DISPARITIES; shift++) {
    uint32_t cost = 0;
#pragma unroll
    for (int v = 0; v < WINDOW; v++) {
#pragma unroll
      for (int u = 0; u < WINDOW; u++)
        cost += __popc(left[corner + v * width + u] ^ right[corner + v * width + u - shift]);
    }
    if (cost < least) {
      second = least;
      least = cost;
      winner = shift;
    } else {
      second = min(second, cost);
    }
  }
  disparities[y * width + x] = 10 * least < 9 * second ? winner : UNKNOWN;
}
