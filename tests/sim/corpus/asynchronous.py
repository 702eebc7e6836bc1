"""cp.async, mbarriers, clusters and TMA."""

import ctypes
import functools
import math
from collections.abc import Iterator, Sequence

from harness.cuda import Driver

from .case import Case, Launch, kernel, registers, transfer
from .values import bits_of, moderate, noise

TILE = 4096
#: 256 threads, each with 16 zeroed bytes at %r3 in a tile at %r2. %r4 is an mbarrier for one
#: arrival, and %p1 holds in the block's first thread.
START = f""".shared .align 1024 .b8 tile[{TILE}]; .shared .align 8 .b64 bar;
mov.u32 %r2, tile; mov.u32 %r1, %tid.x; mad.lo.u32 %r3, %r1, 16, %r2; mov.u32 %r4, bar;
st.shared.v4.b32 [%r3], {{0, 0, 0, 0}}; setp.eq.u32 %p1, %r1, 0;
@%p1 mbarrier.init.shared.b64 [%r4], 1; fence.proxy.async;
barrier.cluster.arrive; barrier.cluster.wait;
"""
#: Gives up in the end, so that a wrong kernel cannot hang a GPU.
WAIT = """mov.u32 %r9, 0;
WAIT: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p2, [%r4], 0, 100;
add.u32 %r9, %r9, 1; setp.lt.and.u32 %p3, %r9, 100000, !%p2; @%p3 bra WAIT;
"""
SHOW = f"ld.shared.v4.b32 {registers(10, 4)}, [%r3]; {transfer(True, 10, 4)}"
FILL = f"{transfer(False, 10, 4)} st.shared.v4.b32 [%r3], {registers(10, 4)};"
FILL += "fence.proxy.async; bar.sync 0;"
FLUSH = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
LOAD = "shared::cluster.global.mbarrier::complete_tx::bytes"
DATA_TYPES = {"u8": 0, "u16": 1, "u32": 2, "s32": 3, "u64": 4, "f16": 6, "f32": 7, "f64": 8}
DATA_TYPES |= {"bf16": 9, "tf32": 11}


def expect(size: int) -> str:
    """The first thread arrives, and announces `size` bytes."""
    return f"@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [%r4], {size};"


def case(name: str, body: str, blocks: int = 1) -> Case:
    """One cluster."""
    end = "barrier.cluster.arrive; barrier.cluster.wait;"
    ptx = kernel(START + body + end, 16, 16, f".reqnctapercluster {blocks}")
    size = TILE * blocks
    return Case(name, Launch(lambda: ptx, lambda: noise("copies", size), size, blocks, 256))


def small_copies() -> Iterator[Case]:
    """cp.async and mbarriers by themselves."""
    for name, operands in [
        ("ca", "4"),
        ("ca", "8, 3"),
        ("cg", "16"),
        ("cg", "16, %r5"),
        ("cg.L2::128B", "16, %p4"),
    ]:
        body = "rem.u32 %r5, %t, 17; setp.lt.u32 %p4, %r5, 8;"
        body += f"cp.async.{name[:2]}.shared.global{name[2:]} [%r3], [%in], {operands};"
        yield case(f"cp.async.{name} {operands}", body + "cp.async.wait_all;" + SHOW)
    yield case(
        "cp.async.mbarrier.arrive",
        """cp.async.cg.shared.global [%r3], [%in], 16; cp.async.mbarrier.arrive.shared.b64 [%r4];
        bar.sync 0; @%p1 mbarrier.arrive.shared.b64 _, [%r4];"""
        + f"{WAIT} xor.b32 %r3, %r3, 1008; {SHOW}",
    )
    steps = [
        "mbarrier.inval.shared.b64 [%r4]; mbarrier.init.shared.b64 [%r4], 5;",
        "mbarrier.arrive.noComplete.shared.b64 %d1, [%r4], 2;mbarrier.pending_count.b64 %r10, %d1;",
        "mbarrier.arrive_drop.shared.b64 %d1, [%r4];",
        "mbarrier.expect_tx.relaxed.cta.shared.b64 [%r4], 32;",
        "mbarrier.arrive.shared.b64 %d1, [%r4], 2;",
        "mbarrier.complete_tx.relaxed.cta.shared.b64 [%r4], 32;",
        "mbarrier.arrive.noComplete.shared.b64 %d1, [%r4], 3;mbarrier.pending_count.b64 %r13, %d1;",
        "mbarrier.arrive.shared.b64 %d1, [%r4];",
    ]
    look = """mbarrier.test_wait.parity.shared.b64 %p2, [%r4], 0; shl.b32 %r11, %r11, 1;
    @%p2 or.b32 %r11, %r11, 1;"""
    look_token = """mbarrier.test_wait.shared.b64 %p2, [%r4], %d1; shl.b32 %r12, %r12, 1;
    @%p2 or.b32 %r12, %r12, 1;"""
    body = "".join(step + look + look_token * (i > 0) for i, step in enumerate(steps))
    body = f"@!%p1 bra END; mov.b32 %r11, 0; mov.b32 %r12, 0; {body} {transfer(True, 10, 4)} END:"
    yield case("mbarrier phases", body)


def clusters() -> Iterator[Case]:
    """Access to the next block's shared memory, at %r6 and with its mbarrier at %r7."""
    near = """mov.u32 %r5, %cluster_ctarank; add.u32 %r5, %r5, 1; and.b32 %r5, %r5, 3;
    mapa.shared::cluster.u32 %r6, %r3, %r5; mapa.shared::cluster.u32 %r7, %r4, %r5;"""
    near += transfer(False, 20, 4)
    sync = "barrier.cluster.arrive; barrier.cluster.wait;"
    signals = "shared::cluster.mbarrier::complete_tx::bytes"
    bodies = {
        "st.shared::cluster": f"st.shared::cluster.v4.b32 [%r6], {registers(20, 4)}; {sync}",
        "generic cluster address": f"""cvt.u64.u32 %d1, %r3; cvta.shared.u64 %d1, %d1;
        mapa.u64 %d1, %d1, %r5; atom.add.u32 %r9, [%d1], %r20; getctarank.u64 %r9, %d1;
        isspacep.shared %p2, %d1; @%p2 or.b32 %r9, %r9, 256;
        isspacep.shared::cluster %p2, %d1; @%p2 or.b32 %r9, %r9, 512;
        st.u32 [%d1+4], %r9; {sync}""",
        "remote mbarrier": f"""st.shared::cluster.b32 [%r6], %r20; bar.sync 0;
        @%p1 mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r7]; {WAIT}""",
        "st.async": f"{expect(TILE)} st.async.{signals}.v4.b32 [%r6], {registers(20, 4)}, [%r7];"
        + WAIT,
        "red.async": f"{expect(1024)}"
        f"red.async.relaxed.cluster.{signals}.add.u32 [%r6], %r20, [%r7];" + WAIT,
        "bulk copy between blocks": f"""{FILL} {sync} {expect(2048)}
        @%p1 cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes
        [%r6+2048], [%r3], 2048, [%r7]; {WAIT}""",
        "bulk multicast": f"""{expect(1024)} setp.eq.u32 %p4, %t, 256; mov.b16 %h1, 15;
        @%p4 cp.async.bulk.{LOAD}.multicast::cluster [%r3], [%in], 1024, [%r4], %h1; {WAIT}""",
    }
    yield from (case(name, near + body + SHOW, 4) for name, body in bodies.items())


def bulk_copies() -> Iterator[Case]:
    """Of plain ranges."""
    load = f"{expect(2000)} @%p1 cp.async.bulk.{LOAD} [%r2+32], [%in+16], 2000, [%r4];"
    yield case("bulk load", load + WAIT + SHOW)
    store = "global.shared::cta.bulk_group"
    yield case("bulk store", f"{FILL} @%p1 cp.async.bulk.{store} [%out+16], [%r2], 2000; {FLUSH}")
    for op in ["add.u32", "max.s64", "xor.b32", "add.f32", "add.noftz.f16", "min.bf16"]:
        body = "".join(
            f"@%p1 cp.reduce.async.bulk.{store}.{op} [%out], [%r2+{at}], 2048; {FLUSH}"
            for at in (0, 2048)
        )
        yield case(f"bulk reduce {op}", FILL + body)


def tensor_map(
    cuda: Driver,
    type: str,
    address: int,
    extents: Sequence[int],
    box: Sequence[int],
    swizzle: int = 0,
    steps: Sequence[int] = (1, 1, 1, 1, 1),
    nan: bool = False,
) -> bytes:
    """A map of a tensor whose rows are padded to 256 bytes."""
    strides = [256 * math.prod(extents[1:axis]) for axis in range(1, len(extents))]
    room = ctypes.create_string_buffer(256)
    aligned = -(-ctypes.addressof(room) // 128) * 128
    wide, narrow = ctypes.c_uint64 * 5, ctypes.c_uint32 * 5
    shape = (wide(*extents), wide(*strides), narrow(*box), narrow(*steps))
    head = (aligned, DATA_TYPES[type], len(extents), address)
    cuda.call("cuTensorMapEncodeTiled", *head, *shape, 0, swizzle, 0, int(nan))
    return ctypes.string_at(aligned, 128)


def tensor(
    way: str,
    type: str,
    extents: Sequence[int],
    box: Sequence[int],
    at: Sequence[int],
    swizzle: int = 0,
    steps: Sequence[int] = (1, 1, 1, 1, 1),
    nan: bool = False,
    offset: int = 0,
) -> Case:
    """A load, a store or a reduction of one box."""
    where = f"[%d1, {{{', '.join(map(str, at))}}}]"
    form = f"async.bulk.tensor.{len(at)}d"
    body = "mov.u64 %d1, map; cvta.param.u64 %d1, %d1;"
    if way == "load":
        rows = math.prod(-(-size // step) for size, step in zip(box[1:], steps[1:], strict=False))
        body += expect(rows * box[0] * bits_of(type) // 8)
        body += f"@%p1 cp.{form}.{LOAD} [%r2+{offset}], {where}, [%r4]; {WAIT} {SHOW}"
    else:
        opcode = f"cp.{form}.global.shared::cta"
        if way != "store":
            opcode = f"cp.reduce.{form}.global.shared::cta.{way}"
        body += FILL + f"@%p1 {opcode}.bulk_group {where}, [%r2+{offset}]; {FLUSH}" * 2

    def third(cuda: Driver, source: int, result: int) -> bytes:
        address = source if way == "load" else result
        return tensor_map(cuda, type, address, extents, box, swizzle, steps, nan)

    ptx = functools.partial(kernel, START + body, 16, 16)
    data = functools.partial(moderate, "tensor", type, 16384)
    name = f"tensor {way} {type} {extents} box {box} at {at} swizzle {swizzle}"
    name += f" steps {steps[:3]}{' nan' * nan} +{offset}"
    return Case(name, Launch(ptx, data, 16384, 1, 256, third=third))


def tensors() -> Iterator[Case]:
    """TMA in each rank and swizzle, inside the tensor and over its edges."""
    for way in ["load", "store"]:
        yield tensor(way, "u8", [200], [64], [160])
        for swizzle, width in enumerate([24, 16, 32, 64]):
            yield tensor(way, "f16", [96, 40], [width, 16], [48, 30], swizzle)
        yield tensor(way, "f16", [100, 40], [64, 4], [48, 3])
        yield tensor(way, "u32", [64, 40], [16, 16], [4, 3], 3)
        yield tensor(way, "u32", [64, 40], [32, 12], [4, 3], 3, offset=384)
        yield tensor(way, "f64", [8, 5, 6], [4, 3, 4], [2, 3, 1])
        yield tensor(way, "u16", [32, 3, 4, 2, 2], [8, 2, 3, 2, 2], [8, 2, 1, 0, 1])
        yield tensor(way, "u32", [32, 20, 3], [8, 9, 3], [4, 2, 0], steps=(1, 2, 2))
    for type in ["f16", "bf16", "f32", "f64", "tf32"]:
        yield tensor("load", type, [16, 10], [24, 6], [-8, -2], nan=True)
    for way, type in [("add", "f32"), ("add", "bf16"), ("max", "s32"), ("xor", "u32")]:
        yield tensor(way, type, [40, 10], [16, 8], [32, 4])


def cases() -> Iterator[Case]:
    """All of this file's."""
    for family in (small_copies, clusters, bulk_copies, tensors):
        yield from family()
