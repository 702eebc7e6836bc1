"""What a case is, and how its kernel is written and run."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.cuda import Argument, Dims, Driver

from .values import decode, same_nans, unpack


@dataclass(frozen=True)
class Bound:
    """How far a result of the type `type`, in a slot of 8 bytes, may be from the GPU's."""

    type: str
    relative: float
    absolute: float = 0.0

    def allows(self, ours: int, theirs: int) -> bool:
        """Whether two results agree."""
        for a, b in zip(decode(ours, self.type), decode(theirs, self.type), strict=True):
            near = abs(a - b) <= max(self.relative * min(abs(a), abs(b)), self.absolute)
            if not (a == b or near or (a != a and b != b)):
                return False
        return True


@dataclass(frozen=True)
class Case:
    """Something to run. Its result must equal the GPU's, unless it has a bound."""

    name: str
    run: Callable[[Driver], bytes]
    bound: Bound | None = None
    #: The result is of this type, and the ISA leaves open which NaN it is.
    any_nan: str | None = None
    #: It leaves its process's context unusable, or needs a fresh one.
    alone: bool = False

    def essence(self, result: bytes) -> bytes:
        """The result without what the ISA leaves open."""
        return same_nans(result, self.any_nan) if self.any_nan else result

    def differences(self, ours: bytes, theirs: bytes) -> list[tuple[int, int, int]]:
        """The position and the two values of each 8 bytes that disagree."""
        if len(ours) != len(theirs):
            return [(-1, len(ours), len(theirs))]
        pairs = zip(unpack(self.essence(ours)), unpack(self.essence(theirs)), strict=True)
        return [
            (i, a, b)
            for i, (a, b) in enumerate(pairs)
            if a != b and not (self.bound and self.bound.allows(a, b))
        ]

    def mismatch(self, ours: bytes, theirs: bytes) -> str | None:
        """The first differences as text, if there are any."""
        found = self.differences(ours, theirs)
        shown = ", ".join(f"word {i} is {a:#x} for {b:#x}" for i, a, b in found[:3])
        return f"{len(found)} differences: {shown}" if found else None


def kernel(body: str, stride_in: int = 0, stride_out: int = 0, head: str = "") -> str:
    """A module whose kernel `k` runs `body`.

    There %t is the thread's number in the grid, and %in and %out point at its part of the buffers.
    """
    return f""".version 8.7
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 input, .param .u64 output, .param .align 64 .b8 map[128]) {head} {{
.reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %t, %r<256>; .reg .b64 %in, %out, %d<32>;
.reg .b128 %q<4>;
mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %t, %tid.x; mad.lo.u32 %t, %r0, %r1, %t;
ld.param.u64 %in, [input]; mad.wide.u32 %in, %t, {stride_in}, %in;
ld.param.u64 %out, [output]; mad.wide.u32 %out, %t, {stride_out}, %out;
{body}
ret;
}}"""


@dataclass(frozen=True)
class Launch:
    """Runs a kernel on an input, and gives the output, which starts as zeros."""

    ptx: Callable[[], str]
    data: Callable[[], bytes]
    size: int
    grid: Dims = 1
    block: Dims = 32
    entry: str = "k"
    shared: int = 0
    cooperative: bool = False
    #: Makes the third argument from the addresses of the input and the output.
    third: Callable[[Driver, int, int], bytes] = lambda *_: bytes(128)

    def __call__(self, cuda: Driver) -> bytes:
        module = cuda.load(self.ptx())
        source, result = cuda.upload(self.data() or bytes(8)), cuda.upload(bytes(self.size))
        arguments: list[Argument] = [source, result, self.third(cuda, source, result)]
        cuda.launch(
            cuda.kernel(module, self.entry),
            self.grid,
            self.block,
            arguments,
            shared=self.shared,
            cooperative=self.cooperative,
        )
        output = cuda.download(result, self.size)
        cuda.call("cuMemFree_v2", source)
        cuda.call("cuMemFree_v2", result)
        cuda.call("cuModuleUnload", module)
        return output


def registers(first: int, count: int, kind: str = "r") -> str:
    """A vector operand."""
    return "{" + ", ".join(f"%{kind}{first + i}" for i in range(count)) + "}"


def transfer(store: bool, first: int, count: int, offset: int = 0, kind: str = "r") -> str:
    """Loads registers from %in, or stores them to %out."""
    size = 8 if kind == "d" else 4
    form = "st.global.b{0} [%out+{1}], %{2};" if store else "ld.global.b{0} %{2}, [%in+{1}];"
    lines = (form.format(8 * size, offset + size * i, f"{kind}{first + i}") for i in range(count))
    return "\n".join(lines) + "\n"
