"""Kernels from nvcc, against results worked out here."""

import struct
from array import array

import pytest
from corpus.case import Launch, kernel
from corpus.programs import algorithm, compiled, pipeline
from harness.cuda import CudaError

WORD = 2**32


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def record(x):
    byte = ((x % 11 - x % 7) % 11) ** 2
    return byte + 1000 * ([2, 3, 5, 7, 11][x % 5] + x % 7) + 100000 * [3, 11][x % 2]


REFERENCES = {
    "bitonic_sort": lambda v: [x for i in range(0, 1024, 128) for x in sorted(v[i : i + 128])],
    "histogram": lambda v: [sum(x % 128 == bin for x in v) for bin in range(128)],
    "last_block_sum": lambda v: [sum(v) % WORD],
    "spin_lock": lambda v: [sum(v) % WORD, 0],
    "backward_chain": lambda v: [sum(v[i:8]) % WORD for i in range(8)],
    "grid_sync": lambda v: v[::-1],
    "recursion": lambda v: [fibonacci(x % 9) for x in v],
    "virtual_calls": lambda v: [x * (x if x & 1 else 3) % WORD for x in v],
    "structs_and_tables": lambda v: [record(x) for x in v],
    "heap": lambda v: [sum(range(x % 9 + 2)) for x in v],
    "wide_division": lambda v: [
        (v[i] << 90 | v[i ^ 1]) // (v[i ^ 2] << 20 | 1) % 1000003 for i in range(1024)
    ],
}


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize(
    "options",
    [{"device": "sim:threads=4"}, {"seed": 5}, {"check": "all", "seed": 6}],
    ids=["threads", "shuffled", "checked"],
)
def test_gives_the_reference(simulate, name, options):
    launch = algorithm(name, "-lineinfo")
    compiled("algorithms.cu", "-lineinfo")
    expected = REFERENCES[name](array("I", launch.data()).tolist())

    def script(cuda):
        assert array("I", launch(cuda)).tolist()[: len(expected)] == expected

    outcome = simulate(script, **options)
    assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize("seed", range(8))
def test_a_hopper_pipeline_is_right_and_race_free(simulate, seed):
    launch = pipeline("correct")
    rows = list(struct.iter_unpack("128e", launch.data()))
    expected = [sum(map(float.__mul__, a, b)) for a in rows[:128] for b in rows[128:]]

    def script(cuda):
        assert array("f", launch(cuda)).tolist() == pytest.approx(expected, abs=1e-3)

    outcome = simulate(script, check="all", seed=seed)
    assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize("space", ["global", "shared"])
def test_a_swap_loop_may_count_in_the_last_byte_of_a_buffer(simulate, space):
    body = f""".{space} .align 4 .b8 byte[1]; setp.eq.u32 %p1, %t, 0;
    @%p1 st.{space}.u8 [byte], 0; bar.sync 0; ld.{space}.u32 %r1, [byte];
    AGAIN: add.u32 %r2, %r1, 1; atom.{space}.cas.b32 %r3, [byte], %r1, %r2;
    setp.ne.u32 %p2, %r3, %r1; mov.u32 %r1, %r3; @%p2 bra AGAIN;
    bar.sync 0; ld.{space}.u8 %r1, [byte]; @%p1 st.global.u8 [%out], %r1;"""

    def script(cuda):
        assert Launch(lambda: kernel(body), bytes, 1, 1, 100)(cuda) == bytes([100])

    outcome = simulate(script, check="all")
    assert (outcome.status, outcome.stderr) == (0, "")


def test_float_forms_of_later_gpus(simulate):
    body = """mov.b64 %d1, {0f3FC00000, 0fC0000000}; mov.b64 %d2, {0f40800000, 0f3E800000};
    mov.b16 %h1, 0x4200;
    fma.rn.f32x2 %d3, %d1, %d2, %d1; sub.f32x2 %d4, %d1, %d2; st.v2.b64 [%out], {%d3, %d4};
    fma.rn.f32.f16 %r1, %h1, %h1, 0.5; add.f32.bf16 %r2, %h1, 1.0;
    max.f32 %r3, %r1, 0f7FC00000, %r2; min.f32 %r4, %r2, %r1, 20.0;
    st.v4.b32 [%out+16], {%r1, %r2, %r3, %r4};"""
    ptx = kernel(body).replace("8.7", "8.8").replace("sm_90a", "sm_100")

    def script(cuda):
        result = array("f", Launch(lambda: ptx, bytes, 32, 1, 1)(cuda))
        assert result.tolist() == [7.5, -2.5, -2.5, -2.25, 9.5, 33, 33, 9.5]

    simulate(script, "sim:sm_100")


def test_printf_and_assert(simulate):
    ptx = compiled("output.cu")

    def script(cuda):
        module = cuda.load(ptx)
        cuda.launch(cuda.kernel(module, "print"), 1, 2, [7])
        cuda.synchronize()
        cuda.launch(cuda.kernel(module, "check"), 1, 4, [3])
        assert cuda.status("cuCtxSynchronize") == 710

    outcome = simulate(script)
    line = "{}: -7|  007|ff|1099511627783|3.50|1.000000e+10|x|text|te|  7|100%|%n\n"
    assert outcome.stdout == line.format(0) + line.format(1)
    assert "thread: [3,0,0] Assertion `threadIdx.x != bad` failed." in outcome.stderr


def test_the_heap_has_a_limit(simulate):
    ptx = compiled("output.cu")

    def script(cuda):
        function, count = cuda.kernel(cuda.load(ptx), "exhaust"), cuda.allocate(4)
        cuda.call("cuCtxSetLimit", 2, 10_500)
        cuda.launch(function, 1, 1, [count])
        assert array("I", cuda.download(count, 4))[0] == 10

    simulate(script)


def test_a_trap_ends_threads_that_spin(simulate):
    body = "setp.eq.u32 %p1, %t, 700; @%p1 trap; SPIN: bra SPIN;"

    def script(cuda):
        with pytest.raises(CudaError, match="719"):
            cuda.launch(cuda.kernel(cuda.load(kernel(body))), 30, 32, [0, 0, bytes(128)])
            cuda.synchronize()

    assert simulate(script).stderr == ""
