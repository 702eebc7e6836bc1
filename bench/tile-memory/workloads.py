"""What the suite measures: for each row the data, a reference, and how each contender runs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import peers
import torch
import torch.nn.functional as nn
from ours import Library
from torch import Tensor, bfloat16, float32
from triton import cdiv, next_power_of_2

Tile = tuple[int, int]
# Runs a kernel with a tile and a number of warps, of which zero means the compiler's choice.
Runner = Callable[[Tile, int], object]


@dataclass
class Workload:
    name: str
    inputs: list[Tensor]
    output: Tensor
    # PyTorch's way, which on float64 inputs is also the reference.
    pytorch: Callable[..., Tensor]
    tiles: list[Tile]
    ours: Runner
    triton: Runner

    def gigabytes(self) -> float:
        return sum(int(t.nbytes) for t in [*self.inputs, self.output]) / 1e9


def normal(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def plain(
    library: Library,
    name: str,
    kernel: str,
    tensors: list[Tensor],
    pytorch: Callable[..., Tensor],
    tiles: list[Tile],
    sizes: tuple[int, ...],
    grid_axes: int,
) -> Workload:
    """One launch, on the output and then the inputs; the grid covers the first `sizes`."""
    peer: Any = getattr(peers, kernel.removesuffix("_f32").removesuffix("_bf16"))

    def triton(tile: Tile, warps: int) -> None:
        extents = tile[-len(sizes) :]
        grid = tuple(map(cdiv, sizes[:grid_axes], extents))
        peer[grid](*tensors, *sizes, *extents, num_warps=warps)

    def ours(tile: Tile, warps: int) -> None:
        library.launch(kernel, tile, *tensors, warps=warps)

    return Workload(name, tensors[1:], tensors[0], pytorch, tiles, ours, triton)


def element_wise(library: Library) -> Iterator[Workload]:
    tiles = [(1, 1024), (1, 2048), (1, 4096)]
    for label, size in (("2^28", 2**28), ("2^28 - 3", 2**28 - 3)):
        tensors = [normal(float32, size) for _ in range(3)]
        yield plain(library, f"add, {label} f32", "add", tensors, torch.add, tiles, (size,), 1)

    def chain(gate: Tensor, up: Tensor, bias: Tensor) -> Tensor:
        return torch.addcmul(bias, nn.silu(gate), up)

    tensors = [normal(bfloat16, 2**27) for _ in range(4)]
    yield plain(library, "silu(a) * b + c, 2^27 bf16", "chain", tensors, chain, tiles, (2**27,), 1)


def row_wise(library: Library) -> Iterator[Workload]:
    kernels: dict[str, tuple[str, int, Callable[..., Tensor]]] = {
        "softmax": ("softmax", 0, lambda x: torch.softmax(x, 1)),
        "RMSNorm": ("rms_norm", 1, lambda x, w: nn.rms_norm(x, w.shape, w, 1e-5)),
        "LayerNorm": ("layer_norm", 2, lambda x, w, b: nn.layer_norm(x, w.shape, w, b, 1e-5)),
    }
    for name, rows, width in (
        ("softmax", 32768, 4096),
        ("softmax", 32768, 3001),
        ("RMSNorm", 32768, 4096),
        ("RMSNorm", 32768, 5000),
        ("LayerNorm", 32768, 4096),
        ("LayerNorm", 131072, 768),
    ):
        kernel, vectors, pytorch = kernels[name]
        tensors = [normal(bfloat16, rows, width) for _ in range(2)]
        tensors += [normal(bfloat16, width) for _ in range(vectors)]
        extent = next_power_of_2(width)
        tiles = [(m, extent) for m in (1, 2, 4) if m * extent <= 8192]
        label = f"{name}, {rows} x {width} bf16"
        yield plain(library, label, kernel, tensors, pytorch, tiles, (rows, width), 1)


def sums(library: Library) -> Iterator[Workload]:
    rows, width = 32768, 8192
    x = normal(float32, rows, width)
    yield plain(
        library,
        f"row sums, {rows} x {width} f32",
        "row_sums",
        [normal(float32, rows), x],
        lambda x: x.sum(1),
        [(1, 2048), (1, 8192), (4, 1024)],
        (rows, width),
        1,
    )

    # Too few columns to fill the GPU, so parts of the rows are summed first, and then the parts.
    parts = 64
    partial, total = normal(float32, parts, width), normal(float32, 1, width)
    stages = ((partial, x.view(parts, -1, width)), (total, partial[None]))

    def ours(tile: Tile, warps: int) -> None:
        library.launch("column_sums", tile, *stages[0], warps=warps)
        library.launch("column_sums", (parts, 64), *stages[1])

    def triton(tile: Tile, warps: int) -> None:
        for (z, source), (m, n), count in zip(stages, (tile, (parts, 64)), (warps, 8), strict=True):
            grid = (len(z), cdiv(width, n))
            peers.column_sums[grid](z, source, source.shape[1], width, m, n, num_warps=count)

    tiles = [(32, 128), (16, 256), (64, 64)]
    name = f"column sums, {rows} x {width} f32"
    yield Workload(name, [x], total, lambda x: x.sum(0, keepdim=True), tiles, ours, triton)


def rearranging(library: Library) -> Iterator[Workload]:
    size = 16384
    for dtype, name in ((float32, "f32"), (bfloat16, "bf16")):
        yield plain(
            library,
            f"transpose, {size} x {size} {name}",
            f"transpose_{name}",
            [normal(dtype, size, size) for _ in range(2)],
            lambda x: x.t().contiguous(),
            [(32, 64), (64, 64), (64, 128), (128, 128)],
            (size, size),
            2,
        )

    def rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        a, b = x.chunk(2, 2)
        cos, sin = cos[:, None], sin[:, None]
        return torch.cat((a * cos - b * sin, b * cos + a * sin), 2).to(x.dtype)

    tokens, heads = 32768, 32
    angles = normal(float32, tokens, 64)
    tensors = [normal(bfloat16, tokens, heads, 128) for _ in range(2)]
    tensors += [angles.cos(), angles.sin()]
    name = f"rotary embedding, {tokens} x {heads} x 128 bf16"
    tiles = [(1, 16), (1, 32), (2, 32)]
    yield plain(library, name, "rotary", tensors, rotary, tiles, (tokens, heads), 2)


def workloads(library: Library) -> Iterator[Workload]:
    for family in (element_wise, row_wise, sums, rearranging):
        yield from family(library)


def small(library: Library, kernel: str) -> Workload:
    """`matmul` or `softmax` on so little data that a first launch is all compilation."""
    size = 1024
    tensors = [normal(bfloat16, size, size) for _ in range(3)]
    if kernel == "softmax":
        return plain(
            library,
            kernel,
            kernel,
            tensors[:2],
            lambda x: x.softmax(1),
            [(1, size)],
            (size, size),
            1,
        )

    def triton(tile: Tile, warps: int) -> None:
        peers.matmul[size // tile[0], size // tile[1]](*tensors, size, *tile, num_warps=warps)

    def ours(tile: Tile, warps: int) -> None:
        library.launch(kernel, tile, *tensors, warps=warps)

    return Workload(kernel, tensors[1:], tensors[0], torch.matmul, [(128, 128)], ours, triton)
