# Sourced by the other scripts. Goes to the repository's root, and prefers what setup has put in .deps/.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

toolchain=$PWD/.deps/toolchain
rocm=$PWD/.deps/rocm

if [[ -x $toolchain/bin/llvm-config ]]; then
  export PATH=$toolchain/bin:$PATH
  export CMAKE_PREFIX_PATH=$toolchain${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
fi
if [[ -d $rocm/lib && ! -d /opt/rocm ]]; then
  export ROCM_PATH=${ROCM_PATH:-$rocm}
fi

have() { command -v "$1" >/dev/null; }

# Debian adds the version to the names of LLVM's programs, and conda-forge does not.
llvm_tool() { if have "$1-22"; then echo "$1-22"; else echo "$1"; fi; }
