"""What the driver answers. Each scenario yields numbers, most of them error codes."""

import ctypes
import functools
from collections.abc import Callable, Iterator
from ctypes import byref, c_float, c_uint64

from harness.cuda import CudaError, Driver

from .case import Case, kernel
from .values import pack

Scenario = Callable[[Driver], Iterator[int]]
NON_BLOCKING, GLOBAL, RELAXED = 1, 0, 2


def attempt(action: Callable[[], object]) -> int:
    """The code that `action` ends with."""
    try:
        action()
    except CudaError as error:
        return error.code
    return 0


def created(cuda: Driver, name: str, *arguments: object) -> int:
    """The code of a call that gives a result."""
    return cuda.status(name, byref(c_uint64()), *arguments)


def launcher(cuda: Driver, body: str = "", head: str = "") -> Callable[..., None]:
    """Launches `body` on a buffer of 256 bytes."""
    function, buffer = cuda.kernel(cuda.load(kernel(body, head=head))), cuda.upload(bytes(256))

    def launch(grid: int = 1, block: int = 32, shared: int = 0, stream: int = 0) -> None:
        arguments = (buffer, buffer, bytes(128))
        cuda.launch(function, grid, block, arguments, shared=shared, stream=stream)

    return launch


def limits(cuda: Driver) -> Iterator[int]:
    """An H100's attributes, bar those that differ between its models."""
    for which in [*range(1, 11), 12, 19, 39, 41, 75, 76, 81, 82, 95, 97, 106, 111, 115, 120, 127]:
        yield cuda.get("cuDeviceGetAttribute", which, 0)
    yield from (cuda.get("cuCtxGetLimit", which) for which in (0, 2))
    yield from (created(cuda, "cuDeviceGet", ordinal) for ordinal in (64, 2**32 - 1))
    yield from (created(cuda, "cuDeviceGetAttribute", which, 0) for which in (0, 9999))


def modules(cuda: Driver) -> Iterator[int]:
    """Images that are refused, and names that are missing."""
    good = kernel("")
    for ptx in [
        kernel("frobnicate.u32 %r1;"),
        kernel("add.u32 %r1, %r2, %nowhere;"),
        kernel("bra NOWHERE;"),
        good[:-3],
        good.replace("8.7", "9.9"),
        good.replace("sm_90a", "sm_100"),
        good.replace("8.7", "7.8"),
        kernel("redux.sync.add.u32 %r1, %r2, -1;").replace("sm_90a", "sm_75"),
        kernel("call gone;").replace(".visible", ".extern .func gone();\n.visible"),
        good + "\n.const .b8 large[65537];",
    ]:
        yield attempt(functools.partial(cuda.load, ptx))
    module = cuda.load(good)
    yield created(cuda, "cuModuleGetFunction", module, b"other")
    yield created(cuda, "cuModuleGetGlobal_v2", None, module, b"other")
    yield created(cuda, "cuModuleLoad", b"no-such-file.ptx")


def launches(cuda: Driver) -> Iterator[int]:
    """Shapes that are refused."""
    plain = launcher(cuda)
    for shape in [(0, 32), (1, 0), (1, 1025), (2**31, 1), (1, 32, 49152), (1, 32, 49153)]:
        yield attempt(functools.partial(plain, *shape))
    for head in [".maxntid 64", ".reqntid 64", ".reqnctapercluster 2", ".explicitcluster"]:
        for grid, block in [(2, 64), (2, 32), (2, 128), (3, 64)]:
            yield attempt(functools.partial(launcher(cuda, head=head), grid, block))
    function = cuda.kernel(cuda.load(kernel("")))
    yield from (cuda.status("cuFuncSetAttribute", function, 8, n) for n in (232449, 232448))
    for threads, shared in [(32, 0), (100, 0), (1024, 0), (128, 20000), (128, 232448)]:
        yield cuda.get("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, threads, shared)
    yield attempt(lambda: cuda.launch(function, 9999, 1024, (0, 0, bytes(128)), cooperative=True))
    cuda.synchronize()


def attributes(cuda: Driver) -> Iterator[int]:
    """What a kernel's directives make of its attributes."""
    for head in ["", ".maxntid 64, 2", ".reqntid 64, 2", ".reqnctapercluster 2, 1, 2"]:
        function = cuda.kernel(cuda.load(kernel("", head=head)))
        yield from (cuda.get("cuFuncGetAttribute", n, function) for n in (0, 1, 8, 10, 11, 12, 13))


def memory(cuda: Driver) -> Iterator[int]:
    """Sizes and addresses at and past the edge."""
    yield from (created(cuda, "cuMemAlloc_v2", size) for size in (0, 2**46))
    yield from (created(cuda, "cuMemAllocAsync", size, 0) for size in (0, 2**46))
    yield created(cuda, "cuMemAllocHost_v2", 0)
    address, host = cuda.allocate(1024), ctypes.create_string_buffer(8192)
    yield address % 256
    yield from (cuda.status("cuMemcpyHtoD_v2", address, host, size) for size in (0, 1024, 1025))
    yield cuda.status("cuMemcpyDtoH_v2", host, address + 1000, 25)
    yield cuda.status("cuMemcpyHtoD_v2", 0, host, 0)
    yield from (cuda.status("cuMemsetD32_v2", address + at, 7, n) for at, n in [(2, 1), (0, 257)])
    yield from (cuda.status("cuMemFree_v2", at) for at in (0, address + 512, address, address))
    yield created(cuda, "cuMemHostGetDevicePointer_v2", host, 0)
    yield from (cuda.status("cuMemHostRegister_v2", host, 8192, 3) for _ in range(2))
    yield from (cuda.status("cuMemHostUnregister", host) for _ in range(2))
    yield cuda.status("cuMemFreeAsync", cuda.allocate(64), 0)
    yield cuda.status("cuMemFree_v2", cuda.get("cuMemAllocAsync", 64, 0))
    yield cuda.status("cuMemFreeAsync", 0, 0)
    yield cuda.status("cuMemPoolDestroy", cuda.get("cuDeviceGetDefaultMemPool", 0))


def events(cuda: Driver) -> Iterator[int]:
    """Events that were never recorded, or keep no time."""
    timed, other, untimed = (cuda.get("cuEventCreate", flags) for flags in (0, 0, 2))
    yield cuda.status("cuEventQuery", timed)
    yield cuda.status("cuEventSynchronize", timed)
    yield cuda.status("cuStreamWaitEvent", 0, timed, 0)
    for event in (timed, untimed):
        cuda.call("cuEventRecord", event, 0)
    cuda.synchronize()
    for end in (timed, other, untimed):
        yield cuda.status("cuEventElapsedTime", byref(c_float()), timed, end)
    yield created(cuda, "cuStreamCreate", 77)


def captures(cuda: Driver) -> Iterator[int]:
    """For each thing done during a capture: its code, the capture's state, and how that ends."""
    launch, event = launcher(cuda), cuda.get("cuEventCreate", 2)
    stream, side = cuda.get("cuStreamCreate", 0), cuda.get("cuStreamCreate", NON_BLOCKING)

    idle = cuda.get("cuEventCreate", 2)
    cuda.call("cuEventRecord", idle, side)
    cuda.synchronize()

    def fork() -> int:
        cuda.call("cuEventRecord", event, stream)
        cuda.call("cuStreamWaitEvent", side, event, 0)
        return attempt(lambda: launch(stream=side))

    def join() -> int:
        cuda.call("cuEventRecord", event, side)
        return cuda.status("cuStreamWaitEvent", stream, event, 0)

    actions: list[Callable[[], int]] = [
        lambda: attempt(lambda: launch(stream=stream)),
        lambda: attempt(launch),
        lambda: cuda.status("cuStreamSynchronize", stream),
        lambda: cuda.status("cuStreamQuery", stream),
        lambda: cuda.status("cuStreamSynchronize", side),
        lambda: cuda.status("cuStreamQuery", side),
        lambda: cuda.status("cuEventQuery", idle),
        lambda: cuda.status("cuEventSynchronize", idle),
        lambda: cuda.status("cuStreamWaitEvent", stream, idle, 0),
        lambda: cuda.status("cuMemFreeAsync", cuda.get("cuMemAllocAsync", 64, stream), stream),
        lambda: created(cuda, "cuMemAllocAsync", 64, side),
        lambda: created(cuda, "cuMemAllocHost_v2", 64),
        lambda: attempt(lambda: cuda.load(kernel(""))),
        lambda: cuda.status("cuCtxSynchronize"),
        lambda: created(cuda, "cuMemAlloc_v2", 64),
        lambda: cuda.status("cuStreamBeginCapture_v2", stream, RELAXED),
        fork,
        lambda: fork() + join(),
        join,
        lambda: cuda.status("cuEventRecord", event, stream) + cuda.status("cuEventQuery", event),
    ]
    for mode in (GLOBAL, RELAXED):
        for action in actions:
            cuda.call("cuStreamBeginCapture_v2", stream, mode)
            yield action()
            state = c_uint64()
            cuda.call("cuStreamIsCapturing", stream, byref(state))
            yield state.value
            yield cuda.status("cuStreamEndCapture", stream, byref(c_uint64()))
    yield cuda.status("cuStreamEndCapture", stream, byref(c_uint64()))
    yield cuda.status("cuStreamBeginCapture_v2", 0, GLOBAL)


def graph_memory(cuda: Driver) -> Iterator[int]:
    """A graph that allocates, and does not free."""
    stream, graph = cuda.get("cuStreamCreate", NON_BLOCKING), c_uint64()
    cuda.call("cuStreamBeginCapture_v2", stream, RELAXED)
    address = cuda.get("cuMemAllocAsync", 8, stream)
    cuda.call("cuMemsetD8Async", address, 5, 8, stream)
    cuda.call("cuStreamEndCapture", stream, byref(graph))
    executable = cuda.get("cuGraphInstantiateWithFlags", graph, 0)
    yield from (cuda.status("cuGraphLaunch", executable, stream) for _ in range(2))
    yield cuda.status("cuMemFreeAsync", address, stream)
    yield cuda.status("cuGraphLaunch", executable, stream)
    cuda.synchronize()
    yield int.from_bytes(cuda.download(address, 8), "little")


def failure(body: str) -> Scenario:
    """A kernel that fails, and what calls give afterwards."""

    def scenario(cuda: Driver) -> Iterator[int]:
        launch, stream = launcher(cuda, body), cuda.get("cuStreamCreate", 0)
        address, event = cuda.allocate(64), cuda.get("cuEventCreate", 0)
        launch()
        yield cuda.status("cuCtxSynchronize")
        yield attempt(launch)
        yield from (created(cuda, name, 64) for name in ("cuMemAlloc_v2", "cuMemAllocHost_v2"))
        yield from (created(cuda, name) for name in ("cuCtxGetCurrent", "cuCtxGetDevice"))
        yield cuda.status("cuCtxSetCurrent", cuda.context)
        yield cuda.status("cuStreamQuery", stream)
        yield from (cuda.status(name, event) for name in ("cuEventQuery", "cuEventDestroy_v2"))
        yield cuda.status("cuMemFree_v2", address)
        yield cuda.status("cuStreamDestroy_v2", stream)

    return scenario


FAILURES = {
    "trap": "trap;",
    "wild store": "add.u64 %out, %out, 0x100000000000; st.global.u32 [%out], %t;",
    "misaligned load": "ld.global.u32 %r1, [%in+2]; st.global.u32 [%out], %r1;",
    "wild shared store": ".shared .b32 s; mov.u32 %r1, s; mad.lo.u32 %r1, %t, 65536, %r1;"
    "st.volatile.shared.u32 [%r1], %t;",
}


def cases() -> Iterator[Case]:
    """All of this file's."""

    def case(name: str, scenario: Scenario, alone: bool) -> Case:
        return Case(f"driver {name}", lambda cuda: pack(scenario(cuda)), alone=alone)

    for scenario in (limits, modules, launches, attributes, memory, events, captures, graph_memory):
        yield case(scenario.__name__, scenario, scenario in (limits, captures))
    yield from (case(name, failure(body), True) for name, body in FAILURES.items())
