// Unusual targets, drivers and installations.
#include <doctest/doctest.h>

#include <csignal>
#include <fstream>
#include <future>

#include "tests/jit/image_checks.hpp"
#include "tests/jit/operations.hpp"
#include "tests/jit/support.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace sublet::test {
namespace {

using namespace detail;

Module module_of(ScalarOp operation) { return {.entries = {entry_for("only", {&operation, 1})}}; }
Module plain() { return module_of({Operation::add, Type::f32, Type::f32}); }
Module wave() { return module_of({Operation::math, Type::f64, Type::f64, MathFunction::sin}); }

jit::Output compile_for_device(const std::string& name, int driver_version,
                               Compiler compiler = Compiler::llvm) {
  TargetInfo architecture = describe_target(name, compiler);
  architecture.driver_version = driver_version;
  return jit::compile_module(plain(), architecture, jit::Listings::all);
}

/// A compilation that LLVM gives up on cannot be destroyed safely, so its memory is lost by design.
std::string fatal_error_of(const Module& module, const TargetInfo& architecture) {
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler abandoned;
#endif
  return error_of(module, architecture);
}

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

TEST_CASE("routes: an unknown architecture is an error with either compiler") {
  for (const Compiler compiler : {Compiler::llvm, Compiler::vendor}) {
    for (const char* name : {"sm_990", "sm_", "gfx", "gfx9999"}) {
      CHECK(mentions(error_of(plain(), describe_target(name, compiler)), name));
      CHECK(!jit::vendor_available(describe_target(name)));
    }
  }
}

TEST_CASE("routes: PTX is as old as its architecture allows") {
  CHECK(mentions(compile_for_device("sm_80", 11'000).assembly, ".version 7.0"));
  CHECK(mentions(compile_for_device("sm_90", 11'080).assembly, ".version 7.8"));
}

TEST_CASE("routes: a device newer than the compiler gets older PTX, or goes to hiprtc") {
  CHECK(mentions(compile_for_device("sm_990", 99'000).assembly, ".target sm_12"));
  if (jit::vendor_available(describe_target("sm_90")))
    CHECK(compile_for_device("sm_990", 99'000, Compiler::vendor).is_ptx);

  TargetInfo newer = describe_target("gfx1999");
  newer.driver_version = 70'000'000;
  CHECK(mentions(error_of(plain(), newer), "hiprtc"));
}

TEST_CASE("routes: the code object's version suits the runtime") {
  CHECK(code_object_version(compile_for_device("gfx90a", 50'221'153).image) == 4);
  CHECK(code_object_version(compile_for_device("gfx90a:sramecc+:xnack-", 60'342'134).image) == 5);
}

TEST_CASE("routes: a missing or broken library is named, and only what needs it fails") {
  const TemporaryFolder folder;
  const std::string missing = folder.path() / "missing", broken = folder.path() / "broken";
  std::ofstream(broken) << "not bitcode";
  for (const auto& [name, variable] : {std::pair{"sm_90", "SUBLET_LIBDEVICE"}, {"gfx942", "SUBLET_OCML"}}) {
    const Setting absent(variable, missing);
    CHECK(mentions(error_of(wave(), describe_target(name)), missing));
    CHECK(error_of(plain(), describe_target(name)).empty());
    const Setting unreadable(variable, broken);
    CHECK(mentions(error_of(wave(), describe_target(name)), "unreadable"));
  }
  for (const auto& [name, variable] : {std::pair{"sm_90", "SUBLET_NVRTC"}, {"gfx942", "SUBLET_HIPRTC"}}) {
    const Setting absent(variable, missing);
    CHECK(!jit::vendor_available(describe_target(name)));
    CHECK(mentions(error_of(plain(), describe_target(name, Compiler::vendor)), missing));
  }
}

TEST_CASE("routes: what a target cannot do is an error, and the next compile works") {
  EntryBuilder large("large");
  const ir::Value count = large.add(Opcode::constant, Type::i64, {}, 1 << 24);
  const ir::Value array = large.add(Opcode::allocate, Type::i64, {count});
  const ir::Value index = large.load(0, Type::i64, 0),
                  yes = large.add(Opcode::constant, Type::boolean, {}, 1);
  large.add(Opcode::store, Type::none, {array, index, yes, index});
  large.store(0, 0, large.add(Opcode::load, Type::i64, {array, large.load(0, Type::i64, 1), yes}));
  CHECK(mentions(error_of({.entries = {large.entry}}, describe_target("gfx942")), "stack"));

  // LLVM treats an instruction that it cannot select as fatal.
  EntryBuilder shuffles("shuffles");
  const ir::Value word = shuffles.load(0, Type::u32, 0);
  shuffles.store(0, 0, shuffles.add(Opcode::shuffle, Type::u32, {word, word}));
  CHECK(mentions(fatal_error_of({.entries = {shuffles.entry}}, {}), "shfl"));

  for (const char* name : {"gfx942", "sm_90"}) CHECK(error_of(plain(), describe_target(name)).empty());
}

TEST_CASE("routes: threads compile for all targets at once, and leave signals alone") {
  const auto handler = std::signal(SIGTERM, SIG_DFL);
  std::vector<std::future<std::string>> errors;
  for (int round = 0; round < 4; ++round) {
    for (const TargetInfo& architecture :
         {TargetInfo{}, describe_target("sm_90"), describe_target("gfx942")}) {
      errors.push_back(std::async(std::launch::async, error_of, plain(), architecture));
    }
  }
  for (auto& error : errors) CHECK(error.get().empty());
  CHECK((std::signal(SIGTERM, handler) == SIG_DFL));
}

TEST_CASE("routes: linking for AMD leaves the thread's signal stack as it was") {
  stack_t before{}, after{};
  const std::string error = std::async(std::launch::async, [&] {
                              sigaltstack(nullptr, &before);
                              std::string result = error_of(plain(), describe_target("gfx942"));
                              sigaltstack(nullptr, &after);
                              return result;
                            }).get();
  CHECK(error.empty());
  CHECK(after.ss_sp == before.ss_sp);
}

}  // namespace
}  // namespace sublet::test
