"""The instructions that each thread runs on its own, in all of their forms."""

import functools
from collections.abc import Iterator
from itertools import product

from .case import Bound, Case, Launch, kernel
from .values import bits_of, operands

SIGNED = ["s16", "s32", "s64"]
INTEGERS = ["u16", "u32", "u64", *SIGNED]
BITS = ["b16", "b32", "b64"]
HALVES = ["f16", "f16x2", "bf16", "bf16x2"]
ROUNDINGS = [".rn", ".rz", ".rm", ".rp"]
FTZ, SAT = ["", ".ftz"], ["", ".sat"]


def register(type: str, index: int) -> str:
    """The register for an operand of this type."""
    bits = bits_of(type)
    return f"%{'p' if bits == 1 else 'h' if bits <= 16 else 'r' if bits == 32 else 'd'}{index}"


def program(code: str, result: str, sources: tuple[str, ...]) -> str:
    """A kernel that loads the sources, runs `code` on {0}, {1} and so on, and stores {0}."""
    names = [register(type, i) for i, type in enumerate((result, *sources))]
    lines = []
    for i, type in enumerate(sources):
        if type == "pred":
            lines.append(f"ld.global.b32 %r9, [%in+{8 * i}]; setp.ne.b32 {names[i + 1]}, %r9, 0;")
        else:
            lines.append(f"ld.global.b{max(bits_of(type), 16)} {names[i + 1]}, [%in+{8 * i}];")
    lines.append(code.format(*names) + ";")
    if result == "pred":
        lines.append("selp.b32 %r9, 1, 0, %p0; st.global.b32 [%out], %r9;")
    else:
        lines.append(f"st.global.b{max(bits_of(result), 16)} [%out], {names[0]};")
    return kernel("\n".join(lines), 32, 8)


def form(name: str, result: str, *sources: str, code: str = "", bound: Bound | None = None) -> Case:
    """The case for one form. By default `name` is the opcode, and takes the operands in order."""
    code = code or name + " " + ", ".join(f"{{{i}}}" for i in range(len(sources) + 1))
    count = 128 if bound else 1024
    ptx = functools.partial(program, code, result, sources)
    data = functools.partial(operands, sources, count)
    open_nan = result == "f64" or name.startswith(("abs.f32", "neg.f32"))
    launch = Launch(ptx, data, 8 * count, count // 128, 128)
    return Case(name, launch, bound, result if open_nan else None)


def arithmetic() -> Iterator[Case]:
    """On integers."""
    for t in INTEGERS:
        for op in ["add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"]:
            yield form(f"{op}.{t}", t, t, t)
        for op in ["mad.lo", "mad.hi", "sad"]:
            yield form(f"{op}.{t}", t, t, t, t)
        if bits_of(t) < 64:
            wide = f"{t[0]}{2 * bits_of(t)}"
            yield form(f"mul.wide.{t}", wide, t, t)
            yield form(f"mad.wide.{t}", wide, t, t, wide)
    for op, t in product(["abs", "neg"], SIGNED):
        yield form(f"{op}.{t}", t, t)
    for name in ["add.sat.s32", "sub.sat.s32", "min.relu.s32", "max.relu.s32"]:
        yield form(name, "s32", "s32", "s32")
    for op, t in [*product(["add", "min", "max"], ["u16x2", "s16x2"]), ("max.relu", "s16x2")]:
        yield form(f"{op}.{t}", t, t, t)
    for half, t in product(["lo", "hi"], ["u32", "s32"]):
        yield form(f"mul24.{half}.{t}", t, t, t)
        yield form(f"mad24.{half}.{t}", t, t, t, t)
    for op in ["mad.hi.sat", "mad24.hi.sat"]:
        yield form(f"{op}.s32", "s32", "s32", "s32", "s32")
    for op, a, b in product(["dp4a", "dp2a.lo", "dp2a.hi"], ["u32", "s32"], ["u32", "s32"]):
        yield form(f"{op}.{a}.{b}", a, a, b, a)
    for t in ["u32", "s32", "u64", "s64"]:
        for op in ["add", "sub"]:
            code = f"{op}.cc.T {{0}}, {{1}}, {{2}}; {op}c.cc.T {{0}}, {{3}}, {{1}}; "
            code += f"{op}c.T {{0}}, {{0}}, {{4}}"
            yield form(f"{op}c.{t}", t, t, t, t, t, code=code.replace("T", t))
        code = "mad.lo.cc.T {0}, {1}, {2}, {3}; madc.hi.cc.T {0}, {1}, {2}, {4}; addc.T {0}, {0}, 0"
        yield form(f"madc.{t}", t, t, t, t, t, code=code.replace("T", t))


def bits() -> Iterator[Case]:
    """Logic, shifts and fields."""
    for t in [*BITS, "pred"]:
        yield from (form(f"{op}.{t}", t, t, t) for op in ["and", "or", "xor"])
        yield form(f"not.{t}", t, t)
    for t in BITS:
        yield form(f"cnot.{t}", t, t)
        yield form(f"shl.{t}", t, t, "count")
        yield form(f"selp.{t}", t, t, t, "pred")
    yield from (form(f"shr.{t}", t, t, "count") for t in BITS + INTEGERS)
    for t in ["b32", "b64"]:
        yield from (form(f"{op}.{t}", "u32", t) for op in ["popc", "clz"])
        yield form(f"brev.{t}", t, t)
        yield form(f"bfi.{t}", t, t, t, "count", "count")
    for t in ["u32", "s32", "u64", "s64"]:
        yield from (form(f"{op}.{t}", "u32", t) for op in ["bfind", "bfind.shiftamt"])
        yield form(f"bfe.{t}", t, t, "count", "count")
    for mode in ["clamp", "wrap"]:
        yield from (form(f"shf.{way}.{mode}.b32", "b32", "b32", "b32", "count") for way in "lr")
        yield from (form(f"szext.{mode}.{t}", t, t, "count") for t in ["u32", "s32"])
        yield form(f"bmsk.{mode}.b32", "b32", "count", "count")
    for mode in ["", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"]:
        yield form(f"prmt.b32{mode}", "b32", "b32", "b32", "b32")
    for table in [0x1E, 0x80, 0x96, 0xCA]:
        code = f"lop3.b32 {{0}}, {{1}}, {{2}}, {{3}}, {table}"
        yield form(f"lop3.b32 {table}", "b32", "b32", "b32", "b32", code=code)
    code = "and.b32 {2}, {2}, 31; bfe.s32 {3}, {3}, 0, 4; fns.b32 {0}, {1}, {2}, {3}"
    yield form("fns.b32", "b32", "b32", "b32", "b32", code=code)
    code = "mov.b64 {{%h1, %h2, _, %h3}}, {1}; mov.b32 %r5, {{%h3, %h1}}; mov.b64 {0}, {{%r5, {2}}}"
    yield form("mov pieces", "b64", "b64", "b32", code=code)
    for narrow, wide in product(["u8", "s8", "u16", "s16", "s32"], ["b32", "b64"]):
        yield form(f"ld.{narrow} to {wide}", wide, "b64", code=f"ld.global.{narrow} {{0}}, [%in]")


def floats() -> Iterator[Case]:
    """Exact arithmetic on floats."""
    counts = {"add": 2, "sub": 2, "mul": 2, "fma": 3, "div": 2, "rcp": 1, "sqrt": 1}
    for (op, count), rounding in product(counts.items(), ROUNDINGS):
        yield form(f"{op}{rounding}.f64", *["f64"] * (count + 1))
        for ftz, sat in product(FTZ, [""] if op in ("div", "rcp", "sqrt") else SAT):
            yield form(f"{op}{rounding}{ftz}{sat}.f32", *["f32"] * (count + 1))
    for op, t in product(["add", "sub", "mul", "fma"], HALVES):
        extras = ["", ".ftz", ".sat"] if t[0] == "f" else [""]
        for extra in extras + [".relu"] * (op == "fma"):
            yield form(f"{op}.rn{extra}.{t}", *[t] * (counts[op] + 1))
    for t in [*HALVES, "f32", "f64"]:
        for ftz in FTZ if t.startswith(("f16", "f32")) else [""]:
            yield from (form(f"{op}{ftz}.{t}", t, t) for op in ["abs", "neg"])
            for op, extra in product(["min", "max"], ["", ".NaN", ".xorsign.abs"]):
                if t != "f64" or not extra:
                    yield form(f"{op}{ftz}{extra}.{t}", t, t, t)
    for t in ["f32", "f64"]:
        yield form(f"copysign.{t}", t, t, t)
        for test in ["finite", "infinite", "number", "notanumber", "normal", "subnormal"]:
            yield form(f"testp.{test}.{t}", "pred", t)


def underflows() -> Iterator[Case]:
    """Results within an ulp or so of the least normal value, which may be flushed or not."""
    for rounding in ROUNDINGS:
        # With x in [1, 2), this multiplies x by about 2 ** -126 / x.
        near = "lop3.b32 {1}, {1}, 0x7fffff, 0x3f800000, 0xea; div.rn.f32 {2}, 0f01000000, {1};"
        code = f"{near} mul.rn.f32 {{1}}, {{1}}, 0.5; mul{rounding}.ftz.f32 {{0}}, {{1}}, {{2}}"
        yield form(f"mul{rounding}.ftz.f32 at the edge", "f32", "f32", "f32", code=code)
        code = "cvt.u64.u32 %d5, {1}; shr.u64 %d5, %d5, 1; sub.u64 %d5, 0x3810000000000000, %d5;"
        code += f"cvt{rounding}.ftz.f32.f64 {{0}}, %d5"
        yield form(f"cvt{rounding}.ftz.f32.f64 at the edge", "f32", "u32", code=code)


def approximations() -> Iterator[Case]:
    """With the bounds that the ISA gives, plus our own half ulp."""
    ulp, tiny = 2.0**-23, 2.0**-148
    for ftz in FTZ:
        floor = 2.0**-126 if ftz else tiny
        for op, ulps in [("rcp", 1.5), ("sqrt", 1.5), ("rsqrt", 2), ("ex2", 2.5)]:
            yield form(f"{op}.approx{ftz}.f32", "f32", "f32", bound=Bound("f32", ulps * ulp, floor))
        for op in ["div.approx", "div.full"]:
            yield form(f"{op}{ftz}.f32", "f32", "f32", "f32", bound=Bound("f32", 2.5 * ulp, floor))
        yield form(f"lg2.approx{ftz}.f32", "f32", "f32", bound=Bound("f32", 2.5 * ulp, 2.0**-22))
        for op in ["sin", "cos"]:
            # The bound holds within two pi of zero.
            code = "min.f32 {1}, {1}, 6.28; max.f32 {1}, {1}, -6.28; "
            code += f"{op}.approx{ftz}.f32 {{0}}, {{1}}"
            yield form(
                f"{op}.approx{ftz}.f32", "f32", "f32", code=code, bound=Bound("f32", 0, 2**-20)
            )
    yield form("tanh.approx.f32", "f32", "f32", bound=Bound("f32", 2.0**-11))
    for t in HALVES:
        half = t[0] == "f"
        name = f"ex2.approx{'' if half else '.ftz'}.{t}"
        yield form(name, t, t, bound=Bound(t, 2**-9.9 if half else 2**-7, 2**-24 if half else tiny))
        yield form(f"tanh.approx.{t}", t, t, bound=Bound(t, 0, 2**-10 if half else 2**-8))
    for name in ["rcp.approx.ftz.f64", "rsqrt.approx.ftz.f64"]:
        yield form(name, "f64", "f64", bound=Bound("f64", 2.0**-19))
    yield form("rsqrt.approx.f64", "f64", "f64", bound=Bound("f64", 2.0**-50))


def comparisons() -> Iterator[Case]:
    """setp, set and slct."""
    orders = ["eq", "ne", "lt", "le", "gt", "ge"]
    for t in INTEGERS:
        for test in orders + ["lo", "ls", "hi", "hs"] * (t == "u32"):
            yield form(f"setp.{test}.{t}", "pred", t, t)
    for test in [*orders, *(order + "u" for order in orders), "num", "nan"]:
        for t in ["f16", "bf16", "f32", "f64"]:
            yield form(f"setp.{test}.{t}", "pred", t, t)
        yield form(f"setp.{test}.ftz.f32", "pred", "f32", "f32")
    for logic, t in product(["and", "or", "xor"], ["s32", "f32", "f16x2", "bf16x2"]):
        code = f"setp.lt.{logic}.{t} %p5|%p6, {{1}}, {{2}}, !{{3}}; "
        code += "selp.b32 {0}, 1, 0, %p5; @%p6 add.u32 {0}, {0}, 2"
        yield form(f"setp.lt.{logic}.{t}", "b32", t, t, "pred", code=code)
    pairs = [*product(["u32", "s32", "f32", "f16"], ["s32", "f32"]), *((t, t) for t in HALVES)]
    for result, t in [*pairs, ("u16", "f16"), ("u32", "f16x2"), ("u32", "bf16x2")]:
        yield form(f"set.le.{result}.{t}", result, t, t)
    yield form("set.gt.or.u32.f64", "u32", "f64", "f64", "pred")
    for name, t in [("slct.b64.s32", "s32"), ("slct.b64.f32", "f32"), ("slct.ftz.b64.f32", "f32")]:
        yield form(name, "b64", "b64", "b64", t)


def conversions() -> Iterator[Case]:
    """cvt."""
    integers, reals = ["u8", "s8", *INTEGERS], ["f16", "bf16", "f32", "f64"]
    for to, source in product(integers, integers):
        yield form(f"cvt.{to}.{source}", to, source)
        widens = bits_of(to) > bits_of(source) and (to[0], source[0]) != ("u", "s")
        if to != source and not widens:
            yield form(f"cvt.sat.{to}.{source}", to, source)
    for real, integer, rounding in product(reals, integers, ROUNDINGS):
        if real != "bf16" or bits_of(integer) > 8:
            yield form(f"cvt{rounding}.{real}.{integer}", real, integer)
            yield form(f"cvt{rounding}i.{integer}.{real}", integer, real)
    for to, source in product(reals, reals):
        narrows = bits_of(to) <= bits_of(source) and to != source
        modes = [f"{r}i" for r in ROUNDINGS] if to == source else ROUNDINGS if narrows else [""]
        flushes = FTZ if "f32" in (to, source) else [""]
        for mode, ftz, sat in product(modes, flushes, [""] if "bf16" in (to, source) else SAT):
            yield form(f"cvt{mode}{ftz}{sat}.{to}.{source}", to, source)
    yield from (form(f"cvt{extra}.f32.f32", "f32", "f32") for extra in [".ftz", ".sat"])
    yield from (form(f"cvt{r}i.ftz.s32.f32", "s32", "f32") for r in ROUNDINGS)
    for rounding, relu, finite in product([".rn", ".rz"], ["", ".relu"], ["", ".satfinite"]):
        for t in ["f16", "bf16"] * bool(relu or finite) + ["tf32"] * (not finite):
            yield form(f"cvt{rounding}{relu}{finite}.{t}.f32", t, "f32")
        for t in ["f16x2", "bf16x2"]:
            yield form(f"cvt{rounding}{relu}{finite}.{t}.f32", t, "f32", "f32")
    yield from (form(f"cvt.rna{finite}.tf32.f32", "tf32", "f32") for finite in ["", ".satfinite"])
    for t, relu in product(["e4m3x2", "e5m2x2"], ["", ".relu"]):
        yield form(f"cvt.rn.satfinite{relu}.{t}.f32", t, "f32", "f32")
        yield form(f"cvt.rn.satfinite{relu}.{t}.f16x2", t, "f16x2")
        yield form(f"cvt.rn{relu}.f16x2.{t}", "f16x2", t)
    yield from (form(f"cvt.pack.sat.{t}.s32", "b32", "s32", "s32") for t in ["u16", "s16"])
    for t in ["u8", "s8", "u4", "s4"]:
        yield form(f"cvt.pack.sat.{t}.s32.b32", "b32", "s32", "s32", "b32")


def atomics() -> Iterator[Case]:
    """Each thread updates a word of its own; the result is what the word then holds."""
    forms = [
        *product(["and", "or", "xor", "exch"], ["b32", "b64"]),
        *product(["cas"], BITS),
        *product(["min", "max"], ["u32", "s32", "u64", "s64"]),
        *product(["add"], ["u32", "s32", "u64", "f32", "f64"]),
        *product(["inc", "dec"], ["u32"]),
        *product(["add.noftz"], HALVES),
    ]
    own = {
        "global": "mov.u64 %d9, %in;",
        "shared": ".shared .align 8 .b64 words[128]; mov.u32 %r8, %tid.x; mov.u64 %d9, words; "
        "mad.wide.u32 %d9, %r8, 8, %d9;",
    }
    for (op, t), space in product(forms, own):
        word = f"{space}.b{bits_of(t)}"
        code = f"{own[space]} st.{word} [%d9], {{1}}; atom.{space}.{op}.{t} {{0}}, [%d9], {{2}}"
        code += f"{', {3}' * (op == 'cas')}; ld.{word} {{0}}, [%d9]"
        yield form(f"atom.{space}.{op}.{t}", t, t, t, t, code=code)
    for op in ["add", "min", "max"]:
        code = (
            f"red.global.{op}.noftz.v2.f16 [%in], {{{{{{2}}, {{3}}}}}}; ld.global.b32 {{0}}, [%in]"
        )
        yield form(f"red.global.{op}.v2.f16", "f16x2", "f16x2", "f16", "f16", code=code)
    code = "mov.b128 %q1, {{{1}, {3}}}; mov.b128 %q2, {{{3}, {1}}}; "
    code += "atom.global.cas.b128 %q0, [%in], %q1, %q2; ld.global.b64 {0}, [%in]"
    yield form("atom.global.cas.b128", "b64", "b64", "b64", "b64", code=code)


def cases() -> Iterator[Case]:
    """All of this file's."""
    for family in (
        arithmetic,
        bits,
        floats,
        underflows,
        approximations,
        comparisons,
        conversions,
        atomics,
    ):
        yield from family()
