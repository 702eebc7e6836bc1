"""Warp collectives, barriers, divergence and special registers."""

from collections.abc import Iterator

from .case import Case, Launch, kernel, transfer
from .values import noise

#: Each sets the member mask %r7, and may end or divert some lanes.
GROUPS = {
    "all": "mov.b32 %r7, -1;",
    "halves": "mov.u32 %r6, %laneid; and.b32 %r6, %r6, 16; shl.b32 %r7, 0xffff, %r6;",
    "after exits": "mov.b32 %r7, -1; and.b32 %r6, %t, 9; setp.eq.u32 %p6, %r6, 1; @%p6 exit;",
}


def case(name: str, body: str, block: int = 256, grid: int = 1) -> Case:
    """A body that has four random words in %r1 to %r4, and leaves %r10 to %r13."""
    start = transfer(False, 1, 4) + "".join(f"mov.b32 %r{i}, 0;" for i in range(10, 14))
    ptx = kernel(f"{start}\n{body}\n{transfer(True, 10, 4)}", 16, 16)
    size = 16 * block * grid
    return Case(name, Launch(lambda: ptx, lambda: noise("warp", size), size, grid, block))


def collectives() -> Iterator[Case]:
    """In each kind of group."""
    flag = " selp.b32 %r11, 1, 0, %p1;"
    for mode in ["up", "down", "bfly", "idx"]:
        yield case(f"shfl.{mode}", f"shfl.sync.{mode}.b32 %r10|%p1, %r1, %r2, %r3, -1;" + flag)
    # A value that is mostly the same in a warp, so that votes and matches go both ways.
    few = "shr.u32 %r5, %t, 5; and.b32 %r5, %r5, 3; and.b32 %r5, %r5, %r1; setp.eq.u32 %p2, %r5, 0;"
    bodies = {
        f"vote.{m}": f"vote.sync.{m}.pred %p1, %p2, %r7;{flag}" for m in ["all", "any", "uni"]
    }
    bodies["vote.ballot"] = "vote.sync.ballot.b32 %r10, !%p2, %r7;"
    bodies["match.any"] = "match.any.sync.b32 %r10, %r5, %r7;"
    bodies["match.any.b64"] = "mov.b64 %d1, {0, %r5}; match.any.sync.b64 %r10, %d1, %r7;"
    bodies["match.all"] = "match.all.sync.b32 %r10|%p1, %r5, %r7;" + flag
    bodies["elect"] = "elect.sync %r10|%p1, %r7;" + flag
    bodies["shfl.bfly 2"] = "shfl.sync.bfly.b32 %r10, %r1, 2, 31, %r7;"
    for op in ["add.u32", "min.u32", "max.s32", "min.s32", "and.b32", "or.b32", "xor.b32"]:
        bodies[f"redux.{op}"] = f"redux.sync.{op} %r10, %r1, %r7;"
    for name, body in bodies.items():
        for group, members in GROUPS.items():
            yield case(f"{name} of {group}", f"{few} {members} {body}")


def divergence() -> Iterator[Case]:
    """Lanes that part and meet."""
    odd = "and.b32 %r5, %r1, 1; setp.eq.u32 %p1, %r5, 1;"
    yield case(
        "shfl from two branches",
        f"""{odd} @%p1 bra ODD;
        shfl.sync.bfly.b32 %r10, %r2, 1, 31, -1; bra JOIN;
        ODD: shfl.sync.bfly.b32 %r11, %r3, 2, 31, -1;
        JOIN:""",
    )
    yield case(
        "activemask after a cold block",
        f"""{odd} @%p1 bra COLD;
        JOIN: activemask.b32 %r10; bra END;
        COLD: st.volatile.global.b32 [%out], %r1; activemask.b32 %r11; bra JOIN;
        END:""",
    )
    yield case(
        "brx.idx",
        """and.b32 %r5, %r1, 3; TABLE: .branchtargets A, B, A, C; brx.idx %r5, TABLE;
        A: add.u32 %r10, %r10, 1; B: add.u32 %r10, %r10, 2; C: add.u32 %r10, %r10, 4;""",
    )
    yield case(
        "bar.red in a partial warp",
        f"""{odd} bar.red.popc.u32 %r10, 0, %p1;
        bar.red.and.pred %p2, 0, %p1; selp.b32 %r11, 1, 0, %p2;
        barrier.red.or.pred %p2, 1, !%p1; selp.b32 %r12, 1, 0, %p2;""",
        block=200,
    )
    yield case(
        "bar.arrive hands over",
        """.shared .b32 box[64]; and.b32 %r5, %t, 63; mov.u32 %r6, box; mad.lo.u32 %r6, %r5, 4, %r6;
        setp.lt.u32 %p1, %t, 64; @%p1 bra TAKE;
        st.shared.b32 [%r6], %r1; bar.arrive 3, 128; bra END;
        TAKE: bar.sync 3, 128; ld.shared.b32 %r10, [%r6];
        END:""",
        block=128,
    )


def specials() -> Iterator[Case]:
    """The special registers whose values the ISA fixes."""
    names = [f"{n}.{axis}" for n in ["tid", "ntid", "ctaid", "nctaid"] for axis in "xyz"]
    names += [f"{n}.{axis}" for n in ["clusterid", "nclusterid", "cluster_ctaid"] for axis in "xyz"]
    names += [f"lanemask_{order}" for order in ["eq", "le", "lt", "ge", "gt"]]
    names += ["laneid", "cluster_ctarank", "cluster_nctarank", "dynamic_smem_size", "nwarpid"]
    body = "mov.u32 %t, 0;"
    for extent, index in [("nctaid", "ctaid"), ("ntid", "tid")]:
        for axis in "zyx":
            body += f"mov.u32 %r0, %{extent}.{axis}; mov.u32 %r1, %{index}.{axis};"
            body += "mad.lo.u32 %t, %t, %r0, %r1;"
    body += f"mad.wide.u32 %out, %t, {4 * len(names)}, %out;"
    body += "".join(f"mov.u32 %r{10 + i}, %{name};" for i, name in enumerate(names))
    ptx = kernel(body + transfer(True, 10, len(names)), head=".reqnctapercluster 2, 1, 2")
    size = 4 * len(names) * 48 * 42
    yield Case(
        "special registers", Launch(lambda: ptx, bytes, size, (4, 3, 4), (7, 3, 2), shared=40)
    )


def cases() -> Iterator[Case]:
    """All of this file's."""
    for family in (collectives, divergence, specials):
        yield from family()
