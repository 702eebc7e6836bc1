"""The matrix instructions."""

import functools
import random
from collections.abc import Iterator
from itertools import product

from .case import Case, Launch, kernel, registers, transfer
from .values import FORMATS, bits_of, moderate, noise, sample

#: Copies 32 KiB of the input to shared memory at %r2, which is aligned to 1024 bytes.
FILL_SHARED = """.shared .align 1024 .b8 tile[32768]; mov.u32 %r2, tile; shl.b32 %r3, %t, 4;
ld.param.u64 %d9, [input]; mov.u32 %r1, %ntid.x;
FILL: cvt.u64.u32 %d8, %r3; add.u64 %d8, %d8, %d9; ld.global.v4.b32 {%r4, %r5, %r6, %r7}, [%d8];
add.u32 %r8, %r2, %r3; st.shared.v4.b32 [%r8], {%r4, %r5, %r6, %r7};
mad.lo.u32 %r3, %r1, 16, %r3; setp.lt.u32 %p1, %r3, 32768; @%p1 bra FILL;
fence.proxy.async; bar.sync 0;
"""


@functools.cache
def elements(seed: str, type: str, size: int, style: str) -> bytes:
    """`size` bytes of elements: of like size, far apart, or with edge values among them."""
    if style != "edges" or type not in FORMATS:
        return moderate(seed, type, size, 1 if style == "near" else 4)
    rng, width = random.Random(seed), bits_of(type) // 8
    values = (sample(type, rng) * (rng.getrandbits(2) == 0) for _ in range(size // width))
    return b"".join(value.to_bytes(width, "little") for value in values)


def styles(type: str) -> list[str]:
    """The kinds of data that are worth a case."""
    return ["near", "far", "edges"] if type in FORMATS and type != "f64" else ["far"]


def mma(shape: tuple[int, int], total: str, a: str, b: str, style: str, extra: str = "") -> Case:
    """Four warps, each of which multiplies its own fragments."""
    (m, k), kind, threads = shape, "d" if a == "f64" else "r", 128
    word = 64 if a == "f64" else 32
    counts = [m * k * bits_of(a), 8 * k * bits_of(b), m * 8 * bits_of(total)]
    na, nb, nc = (count // 32 // word for count in counts)
    opcode = f"mma.sync.aligned.m{m}n8k{k}.row.col{extra * (a != 'b1')}.{total}.{a}.{b}.{total}"
    opcode += extra * (a == "b1")
    body = "".join(
        transfer(False, first, count, 64 * threads * i, kind)
        for i, (first, count) in enumerate([(4, na), (12, nb), (16, nc)])
    )
    operands = [registers(*span, kind) for span in [(20, nc), (4, na), (12, nb), (16, nc)]]
    body += f"{opcode} {', '.join(operands)};\n" + transfer(True, 20, nc, 0, kind)

    def data() -> bytes:
        parts = zip("abc", (a, b, total), strict=True)
        return b"".join(elements(seed, type, 64 * threads, style) for seed, type in parts)

    launch = Launch(lambda: kernel(body, 64, 32), data, 32 * threads, 1, threads)
    return Case(f"{opcode} {style}", launch)


def sparse(k: int, total: str, type: str, selector: int) -> Case:
    """The same for `mma.sp`, with random metadata."""
    threads, count, nc = 128, k * bits_of(type) // 128, 2 if total == "f16" else 4
    opcode = (
        f"mma.sp::ordered_metadata.sync.aligned.m16n8k{k}.row.col.{total}.{type}.{type}.{total}"
    )
    spans = [(4, count), (12, count), (16, nc), (24, 1)]
    body = "".join(transfer(False, *span, 64 * threads * i) for i, span in enumerate(spans))
    operands = [registers(*span) for span in [(20, nc), *spans[:3]]]
    body += f"{opcode} {', '.join(operands)}, %r24, {selector};" + transfer(True, 20, nc)

    def data() -> bytes:
        valid = [4, 14] * 3 if type == "tf32" else [4, 8, 9, 12, 13, 14]
        metadata = bytes(valid[n % 6] | valid[n // 6 % 6] << 4 for n in noise("sp", 64 * threads))
        parts = zip("abc", (type, type, total), strict=True)
        return b"".join(elements(seed, t, 64 * threads, "near") for seed, t in parts) + metadata

    launch = Launch(lambda: kernel(body, 64, 16), data, 16 * threads, 1, threads)
    return Case(f"{opcode} selector {selector}", launch)


def multiplies() -> Iterator[Case]:
    """mma in each shape."""
    floats = [(k, total, "f16", "f16") for k in (8, 16) for total in ("f16", "f32")]
    floats += [(k, "f32", t, t) for k, t in [(8, "bf16"), (16, "bf16"), (4, "tf32"), (8, "tf32")]]
    floats += [(32, "f32", a, b) for a, b in [("e4m3", "e4m3"), ("e5m2", "e5m2"), ("e4m3", "e5m2")]]
    floats += [(16, "f32", "e4m3", "e4m3"), (32, "f16", "e4m3", "e4m3")]
    for k, total, a, b in floats:
        yield from (mma((16, k), total, a, b, style) for style in styles(a))
    for shape in [(8, 4), (16, 4), (16, 8), (16, 16)]:
        yield mma(shape, "f64", "f64", "f64", "far")
    for bits, (m, k), signs in product((8, 4), [(8, 128), (16, 128), (16, 256)], ["ss", "us"]):
        a, b = (f"{sign}{bits}" for sign in signs)
        yield mma((m, k // bits), "s32", a, b, "far", ".satfinite" * (signs == "us"))
    for shape, op in product([(8, 128), (16, 256)], ["and", "xor"]):
        yield mma(shape, "s32", "b1", "b1", "far", f".{op}.popc")
    for total, type in [("f16", "f16"), ("f32", "f16"), ("f32", "bf16"), ("f32", "tf32")]:
        for bits, selector in [(256, 0), (256, 3), (512, 0), (512, 1)]:
            yield sparse(bits // bits_of(type), total, type, selector)
    for type, (bits, selector) in product(["s8", "u4"], [(256, 0), (256, 1), (512, 0)]):
        yield sparse(bits // bits_of(type), "s32", type, selector)


def transfers() -> Iterator[Case]:
    """ldmatrix, stmatrix and movmatrix, with scattered rows."""
    row = (
        FILL_SHARED + "mul.lo.u32 %r3, %t, 13; and.b32 %r3, %r3, 31; mad.lo.u32 %r3, %r3, 16, %r2;"
    )
    bodies = {
        "movmatrix": transfer(False, 9, 1) + "movmatrix.sync.aligned.m8n8.trans.b16 %r10, %r9;"
    }
    for count, trans in product((1, 2, 4), ["", ".trans"]):
        form = f"matrix.sync.aligned.m8n8.x{count}{trans}.shared.b16"
        bodies[f"ld{form}"] = f"{row} ld{form} {registers(10, count)}, [%r3];"
        bodies[f"st{form}"] = (
            f"{row} {transfer(False, 20, 4, 2048)} st{form} [%r3], {registers(20, count)};"
            f"bar.sync 0; mad.lo.u32 %r3, %t, 16, %r2; ld.shared.v4.b32 {registers(10, 4)}, [%r3];"
        )
    clear = "".join(f"mov.b32 %r{i}, 0;" for i in range(10, 14))
    for name, body in bodies.items():
        ptx = functools.partial(kernel, clear + body + transfer(True, 10, 4), 16, 16)
        yield Case(name, Launch(ptx, functools.partial(noise, "rows", 32768), 512))


def wgmma(
    n: int,
    total: str,
    type: str,
    style: str = "near",
    *,
    swizzle: int = 1,
    transposed: tuple[int, int] = (0, 0),
    in_registers: bool = False,
    start: int = 0,
    base: int = 0,
    scales: tuple[int, int, int] = (1, 1, 1),
) -> Case:
    """One product whose operands lie in 16 KiB of shared memory each."""
    count = n // (4 if total == "f16" else 2)
    opcode = f"wgmma.mma_async.sync.aligned.m64n{n}k{256 // bits_of(type)}.{total}.{type}.{type}"
    leading, stride = (2048, 1024) if swizzle else (128, 384)
    descriptor = leading << 12 | stride << 28 | base << 49 | swizzle << 62
    tail = list(scales[1:]) * (total != "s32")
    tail += transposed[in_registers:] * (bits_of(type) == 16)
    operands = [registers(100, count), registers(20, 4) if in_registers else "%d1", "%d2", "%p2"]
    body = f"""{FILL_SHARED} add.u32 %r2, %r2, {start}; shr.u32 %r2, %r2, 4; cvt.u64.u32 %d1, %r2;
    or.b64 %d1, %d1, {descriptor}; add.u64 %d2, %d1, 1024; setp.ne.u32 %p2, {scales[0]}, 0;
    {transfer(False, 20, 4)} {transfer(False, 100, count, 32768)} wgmma.fence.sync.aligned;
    {opcode} {", ".join([*operands, *map(str, tail)])};
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
    {transfer(True, 100, count)}"""

    def data() -> bytes:
        return elements("ab", type, 32768, style) + elements("c", total, 16384, style)

    options = f"swizzle {swizzle} transposed {transposed} at {start}/{base} scales {scales}"
    name = f"{opcode} {style} {'registers' if in_registers else 'shared'} {options}"
    return Case(name, Launch(lambda: kernel(body, 4 * count, 4 * count), data, 512 * count, 1, 128))


def warpgroups() -> Iterator[Case]:
    """wgmma with each type, and with each layout."""
    types = [("f16", "f16"), ("f16", "e4m3"), ("s32", "s8"), ("s32", "u8")]
    for total, type in types + [("f32", t) for t in ["f16", "bf16", "tf32", "e4m3", "e5m2"]]:
        yield from (wgmma(16, total, type, style) for style in styles(type))
        yield wgmma(24, total, type, in_registers=True)
    for swizzle, transposed in product(range(4), [(0, 0), (1, 0), (0, 1)]):
        yield wgmma(64, "f32", "f16", swizzle=swizzle, transposed=transposed)
    yield wgmma(128, "f16", "f16", transposed=(0, 1), in_registers=True)
    for start, base in [(32, 0), (96, 0), (256, 0), (256, 2)]:
        yield wgmma(8, "f32", "bf16", start=start, base=base)
    for scales in [(0, 1, 1), (1, -1, 1), (1, -1, -1)]:
        yield wgmma(8, "f32", "bf16", scales=scales)


def cases() -> Iterator[Case]:
    """All of this file's."""
    for family in (multiplies, transfers, warpgroups):
        yield from family()
