"""The suite's kernels in Triton. Each takes its output first, and the tile as M and N.

Widths are constants, since Triton otherwise vectorises only multiples of 16.
"""

# Triton compiles these from their source, in which only `constexpr` may be annotated.
# mypy: ignore-errors

import triton
import triton.language as tl


@triton.jit
def add(z, x, y, size, N: tl.constexpr):
    i = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(z + i, tl.load(x + i, i < size) + tl.load(y + i, i < size), i < size)


@triton.jit
def chain(z, gate, up, bias, size, N: tl.constexpr):
    i = tl.program_id(0) * N + tl.arange(0, N)
    g = tl.load(gate + i, i < size).to(tl.float32)
    u = tl.load(up + i, i < size).to(tl.float32)
    b = tl.load(bias + i, i < size).to(tl.float32)
    tl.store(z + i, g / (1 + tl.exp(-g)) * u + b, i < size)


@triton.jit
def rows_of(rows, width: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    row = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    column = tl.arange(0, N)[None, :]
    return row * width + column, (row < rows) & (column < width), column


@triton.jit
def softmax(z, x, rows, width: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    i, inside, _ = rows_of(rows, width, M, N)
    v = tl.load(x + i, inside, -float("inf")).to(tl.float32)
    powers = tl.exp(v - tl.max(v, 1, keep_dims=True))
    tl.store(z + i, powers / tl.sum(powers, 1, keep_dims=True), inside)


@triton.jit
def rms_norm(z, x, w, rows, width: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    i, inside, column = rows_of(rows, width, M, N)
    v = tl.load(x + i, inside, 0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(v * v, 1, keep_dims=True) / width + 1e-5)
    tl.store(z + i, v * scale * tl.load(w + column, column < width).to(tl.float32), inside)


@triton.jit
def layer_norm(z, x, w, b, rows, width: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    i, inside, column = rows_of(rows, width, M, N)
    v = tl.load(x + i, inside, 0).to(tl.float32)
    centred = tl.where(column < width, v - tl.sum(v, 1, keep_dims=True) / width, 0)
    scale = tl.rsqrt(tl.sum(centred * centred, 1, keep_dims=True) / width + 1e-5)
    weight = tl.load(w + column, column < width).to(tl.float32)
    bias = tl.load(b + column, column < width).to(tl.float32)
    tl.store(z + i, centred * scale * weight + bias, inside)


@triton.jit
def row_sums(z, x, rows, width: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    row = tl.program_id(0) * M + tl.arange(0, M)
    sums = tl.zeros((M, N), tl.float32)
    for first in range(0, width, N):
        column = first + tl.arange(0, N)[None, :]
        sums += tl.load(
            x + row[:, None] * width + column, (row[:, None] < rows) & (column < width), 0
        )
    tl.store(z + row, tl.sum(sums, 1), row < rows)


@triton.jit
def column_sums(z, x, rows, width: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    """Row i of z gets the column sums of x[i], which has `rows` rows."""
    part = tl.program_id(0)
    column = tl.program_id(1) * N + tl.arange(0, N)
    sums = tl.zeros((M, N), tl.float32)
    for first in range(0, rows, M):
        row = first + tl.arange(0, M)[:, None]
        inside = (row < rows) & (column[None, :] < width)
        sums += tl.load(x + (part * rows + row) * width + column[None, :], inside, 0)
    tl.store(z + part * width + column, tl.sum(sums, 0), column < width)


@triton.jit
def transpose(z, x, rows, width: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    row = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    column = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    inside = (row < rows) & (column < width)
    tl.store(z + row * width + column, tl.load(x + column * rows + row, inside), inside)


@triton.jit
def rotary(z, x, cos, sin, tokens, heads, M: tl.constexpr, N: tl.constexpr):
    token = tl.program_id(0) * M + tl.arange(0, M)[:, None, None]
    head = tl.program_id(1) * N + tl.arange(0, N)[None, :, None]
    pair = tl.arange(0, 64)[None, None, :]
    i = (token * heads + head) * 128 + pair
    inside = (token < tokens) & (head < heads)
    a = tl.load(x + i, inside).to(tl.float32)
    b = tl.load(x + i + 64, inside).to(tl.float32)
    c = tl.load(cos + token * 64 + pair, token < tokens)
    s = tl.load(sin + token * 64 + pair, token < tokens)
    tl.store(z + i, a * c - b * s, inside)
    tl.store(z + i + 64, b * c + a * s, inside)


@triton.jit
def matmul(c, a, b, size, M: tl.constexpr, N: tl.constexpr):
    row = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    column = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for first in range(0, size, 32):
        k = first + tl.arange(0, 32)
        left = tl.load(a + row * size + k[None, :], (row < size) & (k[None, :] < size), 0)
        right = tl.load(b + k[:, None] * size + column, (k[:, None] < size) & (column < size), 0)
        total = tl.dot(left, right, total)
    tl.store(c + row * size + column, total, (row < size) & (column < size))
