#include "executable/cpu_levels.hpp"

#include <array>

namespace sublet::detail {
namespace {

#ifdef __x86_64__
// The levels of the x86-64 psABI.
#define SUBLET_V3 "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
constexpr std::array levels{
    CpuLevel{"x86-64-v4", SUBLET_V3 " avx512bw avx512cd avx512dq avx512f avx512vl", 64, 32, true},
    CpuLevel{"x86-64-v3", SUBLET_V3, 32, 16, true}, CpuLevel{"x86-64", "", 16, 16, false}};
#undef SUBLET_V3

std::size_t highest_here() {
  return __builtin_cpu_supports("x86-64-v4") ? 0 : __builtin_cpu_supports("x86-64-v3") ? 1 : 2;
}
#else
constexpr std::array levels{CpuLevel{"aarch64", "", 16, 32, true}};

std::size_t highest_here() { return 0; }
#endif

}  // namespace

std::span<const CpuLevel> cpu_levels() { return levels; }

std::span<const CpuLevel> cpu_levels_here() { return cpu_levels().subspan(highest_here()); }

}  // namespace sublet::detail
