# shellcheck shell=bash
# Installs what is missing, for ./dev. Debian's packages go to the system; all else goes to a
# cache outside the checkout.

# CMake, the linter and the tests ask `./dev where` for these two folders.
cache=
while IFS='"' read -r _ variable _ suffix _; do
  [[ -n $cache || -z ${!variable:-} ]] || cache=${!variable}$suffix
done < <(grep ^CACHE_FOLDER "$root/src/support/CacheFolder.def")
: "${cache:?there is no folder for caches; set RUTILE_CACHE_DIR}"
cuda=$cache/cuda-13.0/nvidia/cu13
export PATH=$PATH:$HOME/.cargo/bin

oldest_rust=1.89
llvm_releases=(23 22)
# `@` is LLVM's release.
compiler_packages=(ca-certificates ccache clang-@ cmake g++ libcli11-dev libcsv-dev libmlir-@-dev
  libtomlplusplus-dev libzstd-dev lld-@ llvm-@-dev mlir-@-tools ninja-build nlohmann-json3-dev
  python3 python3-dev python3-venv zlib1g-dev)
test_packages=(clang-format-@ clang-tidy-@ git libclang-rt-@-dev libgmock-dev libgtest-dev
  llvm-@-tools)
# NVIDIA's own wheels. nvcc is for the tests' and benchmarks' baselines.
cuda_wheels=(nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88
  nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-cuda-nvdisasm==13.2.51
  nvidia-nvjitlink==13.0.88)
python_tools=(lit==23.1.8 mypy==2.5.0 pytest==9.2.0 ruff==0.17.8
  apache-tvm-ffi==0.1.16 nanobind==3.1.0 numpy==2.3.5 scikit-build-core==1.2.1)
# Only for `./dev test-release`, which runs it on the CPU. With PyTorch's index of CPU builds in
# PIP_EXTRA_INDEX_URL, pip takes a wheel that comes without CUDA's libraries.
pytorch=torch==2.15.0

say() { printf '%12s %s\n' "$1" "$2" >&2; }
fail() {
  echo "error: $1" >&2
  exit 1
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
is_offered() { [[ -n $(apt-cache madison "$1" 2>/dev/null) ]] || is_installed "$1"; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || fail "as root, run: $*"
    sudo "$@"
  fi
}

# A package may have `=VERSION`.
need_packages() {
  local package missing=()
  for package in "$@"; do is_installed "${package%=*}" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  say Installing "packages: ${missing[*]}"
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

offered_llvm() {
  local release
  for release in "${llvm_releases[@]}"; do
    is_offered "libmlir-$release-dev" && echo "$release" && return
  done
  return 1
}

# Sets RUTILE_LLVM, and fails if apt has no release that fits.
choose_llvm() {
  command -v apt-get >/dev/null || return
  if [[ -z ${RUTILE_LLVM:-} ]] && ! RUTILE_LLVM=$(offered_llvm); then
    # A bare system has no lists of packages yet.
    as_root apt-get update -qq >&2
    RUTILE_LLVM=$(offered_llvm) || return
  fi
  export RUTILE_LLVM PATH=/usr/lib/llvm-$RUTILE_LLVM/bin:$PATH
}

# On other systems, says what is missing.
need_programs() {
  local program missing=()
  for program in "$@"; do command -v "$program" >/dev/null || missing+=("$program"); done
  ((${#missing[@]})) || return 0
  fail "missing: ${missing[*]}. ./dev installs packages only where apt has MLIR 22 or 23; here, install
       LLVM, MLIR, clang and lld of one of those releases with their development files, CMake 3.25,
       Ninja, Python 3.11 with venv, CLI11, nlohmann-json, toml++, libcsv, zlib, zstd and
       Rust $oldest_rust or later; and for the tests, GoogleTest, clang-format, clang-tidy and
       FileCheck"
}

has_rust() {
  local found
  found=$(rustc -V 2>/dev/null | cut -d' ' -f2) && command -v cargo >/dev/null &&
    printf '%s\n' "$oldest_rust" "$found" | sort -CV
}

need_rust() {
  has_rust && return
  if ! command -v rustup >/dev/null && command -v apt-get >/dev/null; then
    # Debian's stable releases have a newer Rust under this name.
    if is_offered rustc-web; then need_packages rustc-web cargo-web; else need_packages rustc cargo; fi
  fi
  has_rust || fail "Rust $oldest_rust or later is needed; take it from the system's backports, or run
       \`rustup default 1.95.0\`"
}

need_rust_linters() {
  cargo clippy -V &>/dev/null && cargo fmt --version &>/dev/null && return
  if command -v rustup >/dev/null; then
    say Installing "clippy and rustfmt"
    rustup component add clippy rustfmt
  elif is_installed rustc-web; then
    need_packages rust-web-clippy rustfmt-web
  else
    # Those of backports are only taken when they are named.
    need_packages {rust-clippy,rustfmt}="$(dpkg-query -W -f '${Version}' rustc)"
  fi
}

# Takes another toolchain if rustc is too new for the tools that were built. One that the user has
# named in RUSTUP_TOOLCHAIN is kept, and the build then says why it fails.
use_fitting_rust() {
  local toolchain
  [[ -z ${RUSTUP_TOOLCHAIN:-} ]] && command -v rustup >/dev/null || return 0
  toolchain=$(cargo-rutile toolchain)
  [[ -n $toolchain ]] || return 0
  say Using "Rust $toolchain, since the LLVM of $(rustc -V | cut -d' ' -f1,2) is too new for Rutile"
  if [[ $(rustup toolchain list) != *"$toolchain"-* ]]; then
    rustup toolchain install --profile minimal --no-self-update "$toolchain" >&2
  fi
  export RUSTUP_TOOLCHAIN=$toolchain
  # The rustc on PATH may be the system's, which ignores that variable.
  PATH=$(dirname "$(rustup which rustc)"):$PATH
  [[ $preset == release ]] || need_rust_linters
}

need_python_environment() {
  [[ -x $cache/$1/bin/pip ]] || python3 -m venv "$cache/$1"
}

# Takes the name of an environment in the cache, and then its packages.
need_python_packages() {
  local folder=$cache/$1
  [[ $(cat "$folder/tools" 2>/dev/null) != "${*:2}" ]] || return 0
  say Installing "Python tools in $folder: ${*:2}"
  need_python_environment "$1"
  "$folder/bin/pip" install -q "${@:2}"
  echo "${*:2}" >"$folder/tools"
}

need_pytorch() { need_python_packages pytorch "${python_tools[@]}" "$pytorch"; }

need_cuda() {
  [[ -x $cuda/bin/ptxas && -x $cuda/bin/nvdisasm && -e $cuda/nvvm/libdevice/libdevice.10.bc ]] &&
    [[ -e $cuda/lib/libnvJitLink.so.13 ]] && return
  say Installing "CUDA 13.0 tools in $cache/cuda-13.0: ${cuda_wheels[*]}"
  need_python_environment python
  # An interrupted download must not look like a finished one.
  rm -rf "$cache/cuda-13.0" "$cache/cuda-13.0.partial"
  "$cache/python/bin/pip" install -q --no-deps --target "$cache/cuda-13.0.partial" "${cuda_wheels[@]}"
  mv "$cache/cuda-13.0.partial" "$cache/cuda-13.0"
}

need_compiler() {
  local packages=("${compiler_packages[@]}" "$@")
  if choose_llvm; then
    need_packages "${packages[@]/@/$RUTILE_LLVM}"
  else
    need_programs clang++ cmake ninja python3
    export CC=${CC:-clang} CXX=${CXX:-clang++}
  fi
  need_rust
  need_cuda
}

# CUDA 13.0's nvcc refuses a g++ after 15, and the `rsqrt` that glibc declares from 2.42 on.
need_host_compiler_for_nvcc() {
  if printf '%s\n' 'glibc 2.42' "$(getconf GNU_LIBC_VERSION)" | sort -CV; then
    export NVCC_APPEND_FLAGS=${NVCC_APPEND_FLAGS:--U_GNU_SOURCE -D_DEFAULT_SOURCE}
  fi
  [[ -z ${NVCC_CCBIN:-} && -n ${RUTILE_LLVM:-} ]] && (($(g++ -dumpversion) > 15)) || return 0
  need_packages g++-15
  export NVCC_CCBIN=g++-15
}

need_test_tools() {
  need_compiler "${test_packages[@]}"
  need_host_compiler_for_nvcc
  need_programs clang-format clang-tidy git
  need_rust_linters
  need_python_packages python "${python_tools[@]}"
  export PATH=$cache/python/bin:$PATH
}
