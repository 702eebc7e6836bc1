"""Rutile's side of the suite: the library that rust/ builds, called on PyTorch's tensors."""

import ctypes
from pathlib import Path

import torch


class Operand(ctypes.Structure):
    _fields_ = (
        ("address", ctypes.c_uint64),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.c_int32 * 3),
    )


class Request(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.c_char_p),
        ("stream", ctypes.c_void_p),
        ("operands", Operand * 4),
        ("tile", ctypes.c_size_t * 2),
        ("warps", ctypes.c_int32),
    )


class Library:
    def __init__(self, folder: Path) -> None:
        self.library = ctypes.CDLL(str(folder / "libtile_memory.so"))
        self.library.launch.restype = self.library.launch_costs.restype = ctypes.c_bool

    def launch(
        self, kernel: str, tile: tuple[int, int], *tensors: torch.Tensor, warps: int = 0
    ) -> None:
        """Enqueues a kernel on PyTorch's current stream; the first tensor is the output."""
        operands = tuple((t.data_ptr(), t.dim(), tuple(t.shape)) for t in tensors)
        stream = torch.cuda.current_stream().cuda_stream
        request = Request(kernel.encode(), stream, operands, tile, warps)
        if not self.library.launch(ctypes.byref(request)):
            raise RuntimeError(f"{kernel} failed with the tile {tile}")

    def launch_costs(self) -> tuple[float, float]:
        """Microseconds of the host for a cached launch, and for a bare cuLaunchKernel."""
        costs = (ctypes.c_double * 2)()
        if not self.library.launch_costs(costs):
            raise RuntimeError("timing the launches failed")
        return costs[0], costs[1]
