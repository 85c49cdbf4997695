# What the scripts share: getting the packages that they need, and building. Source it from bash.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${WEFT_BUILD_DIR:-$root/build}
jobs=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
warnings=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)

has() { command -v "$1" >/dev/null; }

has_header() { "${CXX:-c++}" -std=c++20 -E -x c++ - <<<"#include <$1>" &>/dev/null; }

has_llvm() {
  local config
  for config in ${WEFT_LLVM_CONFIG:-} llvm-config-{22,21,20,19} llvm-config; do
    [[ $("$config" --version 2>/dev/null) =~ ^(19|20|21|22)\. && -f $("$config" --includedir)/llvm-c/Core.h ]] && return
  done
  return 1
}

# A need that has no case here is a command, in a package of the same name.
is_present() {
  case $1 in
    compiler) has "${CXX:-c++}" ;;
    hana) has_header boost/hana/version.hpp ;;
    llvm) has_llvm ;;
    doctest) has_header doctest/doctest.h ;;
    openblas | mpfr | sleef) pkg-config --exists "$1" 2>/dev/null ;;
    halide) has_header Halide.h || compgen -G '/usr/include/halide*/Halide.h' >/dev/null ;;
    onednn) has_header dnnl.h ;;
    eigen) has_header eigen3/Eigen/src/Core/util/Macros.h ;;
    opencl) pkg-config --exists OpenCL 2>/dev/null ;;
    clhpp) has_header CL/opencl.hpp ;;
    opencl-driver) compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null ;;
    vulkan) has_header vulkan/vulkan_core.h ;;
    spirv-headers) has_header spirv/unified1/spirv.h ;;
    spirv-tools) has_header spirv-tools/libspirv.h ;;
    vulkan-driver) compgen -G '/usr/share/vulkan/icd.d/lvp*.json' >/dev/null || [[ -n ${VK_ICD_FILENAMES:-} ]] ;;
    vulkan-layers) [[ -f /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json ]] ;;
    *) has "$1" ;;
  esac
}

describe() {
  case $1 in
    compiler) echo "a C++20 compiler (g++ 12 or clang++ 19, or later)" ;;
    cmake) echo "CMake 3.21 or later" ;;
    hana) echo "Boost's headers, for Boost.Hana" ;;
    llvm) echo "LLVM 19 to 22: its headers, shared library and llvm-config" ;;
    openblas) echo "OpenBLAS, with its headers and pkg-config file" ;;
    mpfr | sleef) echo "${1^^}, with its headers and pkg-config file" ;;
    halide) echo "Halide 14 or later, with its headers" ;;
    onednn) echo "oneDNN 2.6 or later, built with OpenMP, with its headers" ;;
    eigen) echo "Eigen 3.4 or later" ;;
    opencl) echo "OpenCL's C headers and loader" ;;
    clhpp) echo "OpenCL's C++ headers" ;;
    opencl-driver) echo "an OpenCL driver, such as PoCL" ;;
    vulkan) echo "Vulkan's headers and loader" ;;
    vulkan-driver) echo "Mesa's lavapipe, or any Vulkan driver named in VK_ICD_FILENAMES" ;;
    vulkan-layers) echo "Vulkan's validation layers" ;;
    *) echo "$1" ;;
  esac
}

# Debian's and Ubuntu's packages for a need, the preferred one first.
packages_for() {
  case $1 in
    compiler) echo g++ ;;
    ninja) echo ninja-build ;;
    hana) echo libboost1.81-dev libboost-dev ;;
    llvm) echo llvm-{19,20,21,22}-dev ;;
    doctest) echo doctest-dev ;;
    openblas | mpfr | sleef) echo "lib$1-dev" ;;
    halide) echo libhalide{14-0,17-1,19,21}-dev libhalide-dev ;;
    onednn) echo libdnnl-dev ;;
    eigen) echo libeigen3-dev ;;
    opencl) echo ocl-icd-opencl-dev ;;
    clhpp) echo opencl-clhpp-headers ;;
    opencl-driver) echo pocl-opencl-icd ;;
    vulkan) echo libvulkan-dev ;;
    vulkan-driver) echo mesa-vulkan-drivers ;;
    vulkan-layers) echo vulkan-validationlayers ;;
    *) echo "$1" ;;
  esac
}

first_available() {
  local package
  for package; do
    if [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
      echo "$package"
      return
    fi
  done
  return 1
}

list_and_stop() {
  local item
  echo "Install these, then run $0 again:" >&2
  for item; do echo "  - $(describe "$item")" >&2; done
  exit 1
}

# Installs whichever of its arguments are missing, or lists them where it cannot.
need() {
  local item package missing=() packages=() as_root=()
  for item; do is_present "$item" || missing+=("$item"); done
  ((${#missing[@]})) || return 0

  has apt-get || list_and_stop "${missing[@]}"
  if ((EUID != 0)); then
    has sudo || list_and_stop "${missing[@]}"
    as_root=(sudo)
  fi

  echo "Installing what is missing: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  for item in "${missing[@]}"; do
    # shellcheck disable=SC2046  # one word for each package
    package=$(first_available $(packages_for "$item")) || list_and_stop "${missing[@]}"
    packages+=("$package")
  done
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}"
}

# Needs what every build does, and its arguments too.
need_to_build() { need compiler cmake ninja pkg-config hana llvm "$@"; }

# What building the GPU targets needs, and running them without a GPU. The CUDA toolkit is too large to install unasked:
# without it, CMake leaves weft::cuda out, and the tests on that target fail.
gpu_needs=(opencl clhpp opencl-driver oclgrind vulkan spirv-headers spirv-tools vulkan-driver vulkan-layers)

# Configures the build folder; the arguments go to CMake.
configure() {
  local options=()
  [[ -f $build/CMakeCache.txt ]] || options+=(-G Ninja)
  has ccache && options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  [[ -n ${WEFT_LLVM_CONFIG:-} ]] && options+=("-DWEFT_LLVM_CONFIG=$WEFT_LLVM_CONFIG")
  cmake -S "$root" -B "$build" --log-level=WARNING -DWEFT_COMPILE_ONCE=ON "${options[@]}" "$@" >/dev/null
}

build_targets() { cmake --build "$build" --parallel "$jobs" --target "$@"; }

# A value that CMake found.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

llvm_config() { "$(cached WEFT_LLVM_CONFIG)" "$@"; }

# Prints the flags with which a file sees all four targets, one a line.
target_flags() {
  printf '%s\n' -DWEFT_{CPU,CUDA,OPENCL,VULKAN} "-isystem$(llvm_config --includedir)"
  # Naming /usr/include again would hide the C library's headers from the C++ library's.
  cached 'WEFT_\(CUDA\|OPENCL\|VULKAN\|SPIRV\|SPIRV_TOOLS\)_INCLUDE_DIR' | sed -n '\|^/usr/include$|!s/^/-isystem/p'
}
