"""What the compiler refuses, and what its PTX must look like."""

import json
import re
from pathlib import Path

import pytest
from test_deployment import script
from test_examples import cuda_tool

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted((HERE / "refused").glob("*.rs")), ids=lambda path: path.stem
)
def test_refused(project, path):
    """A line that ends in `//~ TEXT` gets an error with that text, and no other line gets one."""
    source = path.read_text()
    project.write("src/main.rs", source)
    wanted = {
        n: line.split("//~ ")[1] for n, line in enumerate(source.splitlines(), 1) if "//~ " in line
    }
    lines = project.rutile("build", "--message-format=json", check=False).stdout.splitlines()
    messages = [m["message"] for m in map(json.loads, lines) if m["reason"] == "compiler-message"]
    found = {}
    for message in messages:
        if message["level"] == "error" and (
            place := re.search(r"src/main.rs:(\d+)", message["rendered"])
        ):
            found[int(place[1])] = found.get(int(place[1]), "") + message["rendered"]
    assert found.keys() == wanted.keys(), "".join(found.values())
    for line, text in wanted.items():
        assert text in found[line].replace(f"//~ {text}", "")


def test_errors_name_what_each_line_calls_in_the_order_of_the_source(project):
    calls = {
        "std::fs::File::open": 'std::fs::File::open("x").map(std::mem::forget).is_ok() as u64',
        "std::env::var_os": 'std::env::var_os("A").is_some() as u64',
        "std::env::var": 'std::env::var("B").is_ok() as u64',
        "std::fs::remove_dir": 'Some("x").map(std::fs::remove_dir).unwrap().is_ok() as u64',
        "std::process::id": "std::process::id() as u64",
    }
    body = "".join(f"out[{i}] = {call};\n" for i, call in enumerate(calls.values()))
    kernel = f"#[cuda_device::kernel] fn k(out: &mut [u64]) {{\n{body}}}"
    project.write("src/main.rs", kernel + "\nfn main() {}")
    errors = project.rutile("build", check=False).stderr
    found = re.findall(r"error: `(.*)` cannot run on a GPU\n.* src/main.rs:(\d+):", errors)
    assert found == [(name, str(line)) for line, name in enumerate(calls, 2)]


def test_ptx(project):
    """Each kernel's `// has N: PATTERN` comments count matches in its PTX."""
    source = (HERE / "shapes.rs").read_text()
    project.write("src/main.rs", source)
    ptx = project.rutile("inspect", "--arch", "sm_80").stdout
    kernels = re.findall(r"((?:// has .*\n)+)(?:#.*\n)+fn (\w+)", source)
    assert len(kernels) == source.count("#[kernel")
    for rules, name in kernels:
        body = re.search(rf"\.entry {name}\(.*?\n}}", ptx, re.DOTALL)[0]
        for count, pattern in re.findall(r"// has (\d+): (.*)", rules):
            assert len(re.findall(pattern, body)) == int(count), f"{pattern} in {body}"


@pytest.mark.parametrize(
    ("text", "complaint"), [("frob.u32 %0;", "'frob'"), ("nanosleep.u32 %0", "syntax error")]
)
def test_invalid_inline_ptx_is_refused_at_its_line(project, text, complaint):
    project.write(
        "src/main.rs",
        f"""#[cuda_device::kernel]
        fn k(x: u32) {{
            unsafe {{ cuda_device::ptx_asm!("nanosleep.u32 %0;", in("r") x) }};
            unsafe {{ cuda_device::ptx_asm!("{text}", in("r") x) }};
            cuda_device::sync_threads();
            unsafe {{ cuda_device::ptx_asm!("membar.gl;") }};
        }}
        fn main() {{}}""",
    )
    error = project.rutile("build", "--arch", "sm_80", check=False).stderr
    assert re.search(
        rf"inline PTX is not valid for sm_80: .*{complaint}.*\n.* src/main.rs:4:", error
    )
    assert "reached from kernel `k`" in error


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("inlined_at", "a[i]"),
        ("malloc", "*std::hint::black_box(Box::new(a[i]))"),
        ("free", "{ KEPT.set(a[i]); KEPT.with(|kept| std::hint::black_box(kept).get()) }"),
    ],
)
def test_kernels_may_have_the_names_that_ptx_and_the_driver_use(project, name, first):
    kept = "thread_local!(static KEPT: std::cell::Cell<f32> = const { std::cell::Cell::new(0.) });"
    project.replace("src/main.rs", "*out = a[i]", f"{kept} *out = {first}")
    project.replace("src/main.rs", "fn add(", f"fn {name}(")
    project.replace("src/main.rs", "prepare_add(", f"prepare_{name}(")
    project.replace("src/main.rs", ".add(", f".{name}(")
    assert "[11.0, 22.0, 33.0]" in project.rutile("run", "--arch", "sm_80").stdout


def test_a_kernel_that_calls_very_much_is_assembled_in_parts(project):
    """This ptxas assembles nothing, so the cubin is nvJitLink's."""
    steps = "x = x.rotate_left(N + 1).wrapping_mul(x | N) ^ 7;" * 64
    calls = "".join(f"x = scramble::<{n}>(x);" for n in range(260))
    project.write(
        "src/main.rs",
        f"""#[inline(never)]
        fn scramble<const N: u32>(mut x: u32) -> u32 {{ {steps} x }}
        #[cuda_device::kernel]
        fn vast(words: &mut [u32]) {{ let mut x = words[0]; {calls} words[0] = x }}
        fn main() {{}}""",
    )
    toolkit = Path(cuda_tool("ptxas")).resolve().parents[1]
    script(project, "cuda/bin/ptxas", '[ "$1" = --version ] && echo release 13.0')
    for libraries in toolkit.glob("lib*"):
        (project.folder / "cuda" / libraries.name).symlink_to(libraries)
    arguments = "inspect", "--summary", "--arch", "sm_90"
    summary = project.rutile(*arguments, RUTILE_CUDA_HOME=str(project.folder / "cuda")).stdout
    assert "a cubin for sm_90" in summary and re.search(r"vast +sm_90 +[1-9]", summary), summary
