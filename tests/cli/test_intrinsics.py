"""Every row of the device library's table, but those with const parameters."""

import re
import subprocess
from pathlib import Path

from conftest import ROOT
from test_examples import cuda_tool


def rows(project) -> list[tuple[str, str, str, str, str]]:
    """Each public row's module, name, parameters, and the target that its documentation gives."""
    project.rutile("build")
    macros, half = (
        max(project.target.glob(f"debug/**/lib{name}"), key=lambda path: path.stat().st_mtime)
        for name in ["cuda_macros-*.so", "half-*.rmeta"]
    )
    folders = {path.parent for path in project.target.glob("debug/**/lib*.rmeta")}
    expanded = project.run(
        *["rustc", "--edition=2024", "--crate-type=lib", "-Zunpretty=expanded"],
        *[f"--extern=cuda_macros={macros}", f"--extern=half={half}"],
        *(f"-Ldependency={folder}" for folder in folders if folder.suffix != ".rutile"),
        ROOT / "crates/cuda-device/src/lib.rs",
        RUSTC_BOOTSTRAP="1",
    )
    found = []
    for module in re.split(r"^pub mod ", expanded.stdout, flags=re.MULTILINE)[1:]:
        pattern = (
            r"Needs: (\w+), PTX ([\d.]+)\\n(?:(?!\bfn ).)*?pub (?:unsafe )?fn\s+(\w+)\((.*?)\)"
        )
        for arch, ptx, name, parameters in re.findall(pattern, module, re.DOTALL):
            found.append((module.split()[0], name, parameters, arch, ptx))
    return found


def kernel_for(name: str, members: list[tuple[str, str, str]]) -> str:
    calls = []
    for module, function, parameters in members:
        names = re.findall(r"(\w+)\s*:(?!:)", re.sub(r"\w+::", "", parameters))
        arguments = ", ".join("0" if n == "selector" else "get(data)" for n in names)
        calls.append(f"put(data, {module}::{function}({arguments}));")
    body = "\n".join(calls)
    return f"#[kernel] unsafe fn {name}(data: *mut u8) {{ unsafe {{ {body} }} }}\n"


def test_every_row_assembles_for_the_target_that_it_names(project, tmp_path: Path):
    """The simulator must also take each row that an H100 has."""
    groups = {}
    for module, name, parameters, arch, ptx in rows(project):
        # A kernel's tensor memory is for one block or for two, and not both.
        key = f"{arch}__{ptx.replace('.', '_')}__{int(name.endswith('_cg2'))}"
        groups.setdefault(key, []).append((module, name, parameters))
    assert sum(map(len, groups.values())) > 850
    source = """use cuda_device::*;
        unsafe fn get<T>(data: *mut u8) -> T { unsafe { data.cast::<T>().read_volatile() } }
        unsafe fn put<T>(data: *mut u8, x: T) { unsafe { data.cast::<T>().write_volatile(x) } }
        fn main() {
            let context = cuda_core::CudaContext::new(0).unwrap();
            context.load_module_from_file(&std::env::args().nth(1).unwrap()).unwrap();
        }
    """
    project.write("src/main.rs", source + "".join(kernel_for(*group) for group in groups.items()))
    images = project.rutile("inspect").stdout.split("\n.address_size 64\n")[1:]

    for key in groups:
        arch, version, _ = key.split("__")
        entry = rf"\.visible \.entry {key}\(.*?\n}}"
        # An image that lacks the kernel has a short stub in its place.
        image = max(images, key=lambda text: len("".join(re.findall(entry, text, re.DOTALL))))
        others = rf"\.visible \.entry (?!{key}\().*?\n}}|\n\.version .*"
        body = re.sub(others, "", image, flags=re.DOTALL)
        assert f".entry {key}(" in body and "\tret;" in body
        # The compiler adds these fences, and the runtime takes them out for a driver without them.
        body = re.sub(r".*@p fence\.proxy\.tensormap.*", "", body)
        # An architecture has a lowest version of its own, and ptxas has dropped sm_70.
        floor = {"sm_86": "7.1", "sm_89": "7.8", "sm_100f": "8.8"}.get(arch, "")
        header = f".version {max(version.replace('_', '.'), floor)}\n.target {arch}\n"
        file = tmp_path / f"{key}.ptx"
        file.write_text(f"{header}.address_size 64\n{body}\n")
        real = "sm_75" if arch == "sm_70" else arch
        subprocess.run(
            [cuda_tool("ptxas"), "-O0", f"-arch={real}", file, "-o", "/dev/null"],
            check=True,
            cwd=ROOT,
        )
        if int(re.search(r"\d+", arch)[0]) <= 90:
            project.run(project.target / "debug" / project.name, file)
