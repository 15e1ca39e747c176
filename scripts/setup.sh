# Sourced by the other scripts. What it installs goes under .tools/ in this checkout, with one
# exception: without micromamba, a GPU build has rustup add rust-src or a tested toolchain.
# shellcheck shell=bash

set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools
features=()

fail() {
    echo "error: $*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# conda_install FOLDER ARGUMENTS...: conda-forge packages into .tools/FOLDER, once.
conda_install() {
    local prefix=$tools/$1
    shift
    [ -e "$prefix/.complete" ] && return
    have micromamba || fail "micromamba is needed to install: $*"
    echo "installing into $prefix: $*" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --root-prefix "$tools/mamba" --prefix "$prefix" \
        --override-channels --channel conda-forge "$@" >&2 && touch "$prefix/.complete"
}

need_rust() {
    have cc || fail "a C compiler (cc) is needed, as Rust links with it"
    local minor
    minor=$(rustc --version 2>/dev/null | cut -d. -f2) || true
    [ "${minor:-0}" -ge 95 ] && return
    have micromamba || fail "Rust 1.95 or later is needed: see https://rustup.rs"
    conda_install rust rust=1.95
    export PATH=$tools/rust/bin:$PATH
}

# Building HDF5 from source takes CMake 3.26.
need_cmake() {
    local major minor
    IFS=. read -r major minor _ < <("${CMAKE:-cmake}" --version 2>/dev/null | awk 'NR == 1 { print $3 }') || true
    [ $((${major:-0} * 100 + ${minor:-0})) -ge 326 ] && return
    local prefix=$tools/cmake
    if [ ! -e "$prefix/.complete" ] && ! { have micromamba && conda_install cmake "cmake>=3.26"; }; then
        echo "installing into $prefix: cmake from PyPI" >&2
        rm -rf "$prefix"
        { python3 -m venv "$prefix" && "$prefix/bin/pip" install --quiet "cmake>=3.26" >&2; } ||
            fail "CMake 3.26 or later is needed; install it, micromamba or Python's venv"
        touch "$prefix/.complete"
    fi
    # The build reads this variable. On the PATH, the folder's other programs would hide the user's.
    export CMAKE=$prefix/bin/cmake
}

# Whether pkg-config finds a serial HDF5 of a version that corpuscle-io supports.
has_system_hdf5() {
    pkg-config --exists 'hdf5 >= 1.10.7' 'hdf5 != 1.12.0' 'hdf5 <= 2.3.0' 2>/dev/null &&
        [[ $(pkg-config --cflags --libs hdf5) != *mpi* ]]
}

# Installs conda-forge's HDF5. Its folder `runtime` has links to only the libraries that HDF5 loads:
# with all of `lib` on the search path, conda's other libraries would replace the system's.
install_hdf5() {
    local prefix=$tools/hdf5
    [ "$(uname)" = Linux ] && have micromamba && conda_install hdf5 'hdf5=1.14.*=nompi*' || return 1
    mkdir -p "$prefix/runtime"
    ln -sf "$prefix"/lib/libhdf5.so.* "$prefix/runtime"
    env -u LD_LIBRARY_PATH ldd "$prefix/lib/libhdf5.so" | while read -r name _ path; do
        if [[ $path == "$prefix"/* ]]; then ln -sf "../lib/$name" "$prefix/runtime"; fi
    done
}

# Links an HDF5 that is already compiled: that in HDF5_DIR, else the system's, else conda-forge's,
# and sets `hdf5_libraries` to its folder. Failing those, or with CORPUSCLE_STATIC_HDF5=1, the
# build compiles HDF5 from source.
use_hdf5() {
    hdf5_libraries=
    if [ -n "${CORPUSCLE_STATIC_HDF5:-}" ]; then
        unset HDF5_DIR
    elif [ "${HDF5_DIR:-$tools/hdf5}" != "$tools/hdf5" ]; then
        hdf5_libraries=$HDF5_DIR/lib
    elif has_system_hdf5; then
        hdf5_libraries=$(pkg-config --variable libdir hdf5)
    elif install_hdf5; then
        export HDF5_DIR=$tools/hdf5
        hdf5_libraries=$HDF5_DIR/runtime
    fi
    if [ -z "$hdf5_libraries" ]; then
        need_cmake
        return
    fi
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$hdf5_libraries
    features+=(--no-default-features)
}

need_rust_src() {
    local library=lib/rustlib/src/rust/library version
    [ -d "${CORPUSCLE_RUST_SRC:-$(rustc --print sysroot)/$library}/core" ] && return
    version=$(rustc --version | cut -d' ' -f2)
    if have micromamba && conda_install "rust-src-$version" --no-deps "rust-src=$version"; then
        export CORPUSCLE_RUST_SRC=$tools/rust-src-$version/$library
    else
        have rustup || fail "GPU kernels need Rust's rust-src; install rustup or micromamba"
        echo "running: rustup component add rust-src" >&2
        rustup component add rust-src
    fi
}

# The GPU build uses unstable compiler features. If they fail on an untested compiler,
# corpuscle-build switches to the toolchain that this installs.
need_tested_toolchain() {
    local version=1.96
    [ -x "${CORPUSCLE_TOOLCHAIN:-/nonexistent}/bin/rustc" ] && return
    if have micromamba && conda_install "rust-$version" "rust=$version" "rust-src=$version"; then
        export CORPUSCLE_TOOLCHAIN=$tools/rust-$version
    elif ! have rustup; then
        echo "warning: $(rustc --version) is untested; without rustup or micromamba, no other can be installed" >&2
    else
        # This changes neither the default toolchain nor rustup itself.
        rustup toolchain install $version --profile minimal --component rust-src --no-self-update >&2 ||
            echo "warning: rustup could not install Rust $version" >&2
    fi
}

is_tested_compiler() {
    local release
    # A nightly or a beta has a suffix, and so gives no release.
    release=$(rustc --version | sed -En 's/^rustc ([0-9]+\.[0-9]+)\.[0-9]+( .*)?$/\1/p')
    grep -qxF "${release:-none}" "$root/crates/build/tested-compilers.txt"
}

# Prints the path of NVIDIA's driver library, if there is one.
driver_library() {
    local folders folder
    IFS=: read -ra folders <<<"${LD_LIBRARY_PATH:-}:/usr/lib/wsl/lib"
    for folder in "${folders[@]}"; do
        [ -e "$folder/libcuda.so.1" ] && realpath "$folder/libcuda.so.1" && return
    done
    { PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null || true; } |
        awk '$1 == "libcuda.so.1" && /64/ && !found++ { print $NF }'
}

has_gpu() { [ -e /dev/nvidiactl ] || [ -e /dev/dxg ] && [ -n "$(driver_library)" ]; }

# Turns on the feature `cuda`, which builds without a driver or a CUDA toolkit.
use_cuda() {
    if is_tested_compiler; then need_rust_src; else need_tested_toolchain; fi
    # As in .cargo/config.toml, which cargo reads only from within the checkout.
    export CUDA_LIBRARY_PATH=$root/crates/host/link
    features+=(--features cuda)
}

# Compiles the kernels of the library in the current folder, and prints the path of their PTX.
build_ptx() {
    cargo check --locked --features cuda --message-format json-render-diagnostics "$@" |
        sed -n 's|.*\["CORPUSCLE_BUILTIN_PTX","\([^"]*\)"\].*|\1|p'
}

# Whether bindgen, which reads MPI's header, can find libclang.
has_libclang() {
    local folder
    for folder in "${LIBCLANG_PATH:-}" "$(llvm-config --libdir 2>/dev/null || true)" \
        /usr/lib{,64,/*-linux-gnu,/llvm*/lib} /usr/local/lib \
        /Library/Developer/CommandLineTools/usr/lib; do
        compgen -G "$folder/libclang[.-][sd0-9]*" >/dev/null && return
    done
    return 1
}

# Prints the major version of the Open MPI on the PATH, if there is one.
open_mpi_version() { { mpirun --version 2>/dev/null || true; } | sed -En 's/.*\(Open(RTE| MPI)\) ([0-9]+).*/\2/p'; }

has_open_mpi() {
    [ -n "$(open_mpi_version)" ] && "${MPICC:-mpicc}" -E -include mpi.h -x c /dev/null >/dev/null 2>&1
}

can_use_mpi() { have micromamba || { has_open_mpi && has_libclang; }; }

# Turns on the feature `mpi`.
use_mpi() {
    if ! has_open_mpi; then
        conda_install openmpi "openmpi=4.1"
        export MPICC=$tools/openmpi/bin/mpicc OMPI_CC=cc
        # A system Open MPI 4 that lacks only its header runs the programs, as the two share an ABI.
        if [ "$(open_mpi_version)" != 4 ]; then
            export PATH=$tools/openmpi/bin:$PATH
            export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$tools/openmpi/lib
        fi
    fi
    if ! has_libclang; then
        conda_install libclang libclang=18
        export LIBCLANG_PATH=$tools/libclang/lib
    fi
    if ! have clang; then
        # libclang alone lacks stddef.h.
        BINDGEN_EXTRA_CLANG_ARGS="-idirafter $(cc -print-file-name=include)"
        export BINDGEN_EXTRA_CLANG_ARGS
    fi
    features+=(--features mpi)
}

# Installs a Python with the linters and with what the tests compare with, and sets `python_bin`.
use_python() {
    conda_install python python=3.12 ruff mypy numpy scipy ase h5py matplotlib-base pytest pip
    python_bin=$tools/python/bin
    # The tests compare neighbor lists with vesin's, which conda-forge does not have.
    "$python_bin/python" -c 'import vesin' 2>/dev/null || "$python_bin/python" -m pip install --quiet vesin >&2
}

need_rust
# A CMake that an earlier run installed serves plain cargo commands too.
if [ -e "$tools/cmake/.complete" ]; then need_cmake; fi
