"""Operands: the edge values of each type, and seeded random ones."""

import functools
import itertools
import math
import random
from array import array
from collections.abc import Iterable

#: The bits of exponent and of fraction.
FORMATS = {
    "e4m3": (4, 3),
    "e5m2": (5, 2),
    "f16": (5, 10),
    "bf16": (8, 7),
    "tf32": (8, 23),
    "f32": (8, 23),
    "f64": (11, 52),
}


def bits_of(type: str) -> int:
    """The width of a PTX type. `count` is a 32-bit shift or position."""
    if type.endswith("x2"):
        return 2 * bits_of(type[:-2])
    if type in FORMATS:
        return 1 + sum(FORMATS[type])
    return {"pred": 1, "count": 32}.get(type) or int(type[1:])


def pack(words: Iterable[int]) -> bytes:
    """Words of 8 bytes."""
    return array("Q", words).tobytes()


def unpack(data: bytes) -> list[int]:
    """The inverse of `pack`."""
    return array("Q", data + bytes(-len(data) % 8)).tolist()


def decode(bits: int, type: str) -> list[float]:
    """The value of each element of a float of 16 bits or more."""
    if type.endswith("x2"):
        return decode(bits, type[:-2]) + decode(bits >> 16, type[:-2])
    e, f = FORMATS[type]
    exponent, fraction = bits >> f & (2**e - 1), bits & (2**f - 1)
    if exponent == 2**e - 1:
        value = math.nan if fraction else math.inf
    else:
        value = math.ldexp(
            fraction + (exponent > 0) * 2**f, max(exponent, 1) - 2 ** (e - 1) + 1 - f
        )
    return [-value if bits >> (e + f) & 1 else value]


def same_nans(data: bytes, type: str) -> bytes:
    """Makes all NaNs in words of 8 bytes equal."""
    e, f = FORMATS[type]
    magnitude, infinity = 2 ** (e + f) - 1, (2**e - 1) << f
    return pack(magnitude if word & magnitude > infinity else word for word in unpack(data))


def number(type: str, sign: int, exponent: int, fraction: int) -> int:
    """A float from its parts; the exponent is unbiased, and is clamped to the format."""
    e, f = FORMATS[type]
    field = min(max(exponent + 2 ** (e - 1) - 1, 0), 2**e - 2)
    return sign << (e + f) | field << f | fraction


def edges(type: str) -> list[int]:
    """The values at which instructions tend to go wrong."""
    bits = bits_of(type)
    if type.endswith("x2"):
        halves = edges(type[:-2])
        return [a | b << bits // 2 for a, b in zip(halves, halves[5:] + halves[:5], strict=True)]
    if type == "count":
        return [0, 1, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 260, 2**31, 2**32 - 1]
    top = 2 ** (bits - 1)
    if type not in FORMATS:
        near = [0, 1, 2, 3, 127, 128, 255, 256, 2**15, 2**23, 2**24 + 1, 2**31, 2**53 + 1, top - 1]
        return sorted({sign * value % 2**bits for value in [*near, top] for sign in (1, -1)})
    e, f = FORMATS[type]
    infinity, one = (2**e - 1) << f, number(type, 0, 0, 0)
    positive = [0, 1, 2**f - 1, 2**f, one - 1, one, one + 2 ** (f - 1), infinity - 1, infinity]
    others = [one + 1, one - 2**f, infinity + 1, infinity + 2 ** (f - 1), 2 * top - 1]
    return positive + [top | value for value in positive] + others


def sample(type: str, rng: random.Random) -> int:
    """A random value, which is often one of few bits, or of a telling size."""
    bits = bits_of(type)
    if type.endswith("x2"):
        return sample(type[:-2], rng) | sample(type[:-2], rng) << bits // 2
    style = rng.getrandbits(3)
    if style == 0:
        return edges(type)[rng.getrandbits(16) % len(edges(type))]
    if type == "count":
        return rng.getrandbits(3 + style // 2)
    if type not in FORMATS or style == 1:
        value = rng.getrandbits(bits) >> (style > 4) * (rng.getrandbits(8) % bits)
        return value if style % 2 else -value % 2**bits
    f = FORMATS[type][1]
    # Short fractions make ties; the exponents are those at which other types end.
    cut = rng.getrandbits(8) % f * (style % 2)
    ends = [-149, -133, -126, -24, -14, -9, -6, 7, 8, 15, 16, 23, 31, 32, 63, 64, 127]
    centre = ends[rng.getrandbits(16) % len(ends)] if style > 4 else 0
    exponent = centre + rng.getrandbits(2) - rng.getrandbits(2)
    return number(type, rng.getrandbits(1), exponent, rng.getrandbits(f) >> cut << cut)


@functools.cache
def operands(types: tuple[str, ...], count: int) -> bytes:
    """`count` rows of four words: pairs of edge values, and then random ones."""
    rng = random.Random(" ".join(types))
    pairs = list(itertools.product(*map(edges, types[:2])))
    pairs = pairs[:: -(-len(pairs) // (count * 3 // 4))]
    words: list[int] = []
    for row in [*pairs, *[()] * (count - len(pairs))]:
        words += [*row, *(sample(type, rng) for type in types[len(row) :])] + [0] * (4 - len(types))
    return pack(words)


def noise(seed: str, size: int) -> bytes:
    """Seeded random bytes."""
    return random.Random(seed).getrandbits(8 * size).to_bytes(size, "little")


def moderate(seed: str, type: str, size: int, spread: int = 2) -> bytes:
    """`size` bytes of random elements; floats have exponents within 2 ** spread of zero."""
    if type not in FORMATS:
        return noise(seed, size)
    rng, width = random.Random(seed), bits_of(type) // 8

    def element() -> bytes:
        exponent = rng.getrandbits(spread) - rng.getrandbits(spread)
        bits = number(type, rng.getrandbits(1), exponent, rng.getrandbits(FORMATS[type][1]))
        return bits.to_bytes(width, "little")

    return b"".join(element() for _ in range(size // width))
