// What particular GPUs lack.
#include <cstring>

#include "support/test.hpp"

TEST_SUITE_BEGIN("targets");

namespace {

/// Nothing, if the vendor's compiler is absent or has dropped the architecture.
std::optional<Binary> compile_if_possible(const Kernel& kernel, const Target& target) {
  try {
    return compile(kernel, target);
  } catch (const CompileError& error) {
    const bool absent =
        occurrences(error.what(), "could not be loaded") + occurrences(error.what(), "knows no") > 0;
    if (target.compiler() != Compiler::vendor || !absent) throw;
    MESSAGE("skipped: no vendor's compiler here knows ", target.name());
    return std::nullopt;
  }
}

template <class T>
Kernel scattered_addition() {
  return Kernel("scatter", [](In<T> x, Mut<T> y) {
    parallel_for(min(x.size(), y.size()), [&](Index i) { atomic_add(y[i / 2], x[i]); });
  });
}

/// Whether a code object for gfx9 holds the `global_` instruction with this opcode.
bool has_global_instruction(const Binary& binary, uint32_t opcode) {
  constexpr uint32_t flat_encoding = 0b110111, global_segment = 2;
  const auto image = binary.image();
  for (std::size_t at = 0; at + 4 <= image.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, image.data() + at, 4);
    if (word >> 26 == flat_encoding && (word >> 18 & 0x7f) == opcode && (word >> 14 & 3) == global_segment)
      return true;
  }
  return false;
}

}  // namespace

TEST_CASE("Maxwell and Pascal have sums, scans, halves and atomics on doubles") {
  const Kernel kernel("old", [](In<half> x, Mut<half> sums, Mut<double> bins) {
    inclusive_scan(x, sums);
    Sum<double> total;
    parallel_for(x.size(), [&](Index i) {
      total += cast<double>(x[i]);
      atomic_add(bins[i / 2], 1.0);
    });
    bins[0] = total.value();
  });
  for (const Compiler compiler : {Compiler::llvm, Compiler::vendor}) {
    for (const std::string name : {"sm_50", "sm_61"}) {
      const auto binary = compile_if_possible(kernel, Target(name, compiler));
      if (!binary) continue;
      Message{binary->assembly()}.mentions({".target " + name, "shfl.sync", "cvt.f32.f16"});
      const auto count = [&](const char* text) { return occurrences(binary->assembly(), text); };
      CHECK((count("red.global.add.f64") + count("atom.global.add.f64") > 0) == (name == "sm_61"));
    }
  }
}

TEST_CASE("an architecture that is too old is refused by name") {
  for (const Compiler compiler : {Compiler::llvm, Compiler::vendor}) {
    throws<CompileError>([&] {
      compile(scattered_addition<int>(), Target("sm_20", compiler));
    }).mentions({"sm_20", "too old", "sm_30"});
  }
}

TEST_CASE("on AMD, a floating atomic_add uses no instruction that fails on fine-grained memory") {
  constexpr uint32_t swap_32 = 65, swap_64 = 97, add_f32 = 77, add_f64 = 79;
  for (const Compiler compiler : {Compiler::llvm, Compiler::vendor}) {
    for (const auto& [kernel, add, swap] : {std::tuple(scattered_addition<float>(), add_f32, swap_32),
                                            std::tuple(scattered_addition<double>(), add_f64, swap_64)}) {
      if (const auto binary = compile_if_possible(kernel, Target("gfx90a", compiler))) {
        CHECK(!has_global_instruction(*binary, add));
        CHECK(has_global_instruction(*binary, swap));
      }
      // The instruction of gfx942 works on any memory.
      if (compiler == Compiler::llvm) CHECK(has_global_instruction(compile(kernel, Target("gfx942")), add));
    }
  }
  CHECK(occurrences(compile(scattered_addition<float>(), Target("gfx1100")).assembly(), "atomic_add_f32") ==
        0);
}
