#include "jit/llvm/linker.hpp"

#include <lld/Common/Driver.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Signals.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include "jit/codegen/backend.hpp"
#include "jit/codegen/system.hpp"
#include "jit/llvm/target.hpp"

LLD_HAS_DRIVER(elf)

namespace sublet::detail::jit {
namespace {

/// lld sets handlers to remove its output on a signal, and gives its thread a stack for them that nothing
/// frees. Signals belong to the application, so both are undone at the end of the scope.
class SignalsKept {
 public:
  SignalsKept() { sigaltstack(nullptr, &stack_); }
  ~SignalsKept() {
    llvm::sys::unregisterHandlers();
    stack_t left{};
    if (sigaltstack(&stack_, &left) == 0 && left.ss_sp != stack_.ss_sp) std::free(left.ss_sp);
  }
  SignalsKept(const SignalsKept&) = delete;
  SignalsKept& operator=(const SignalsKept&) = delete;

 private:
  stack_t stack_{};
};

}  // namespace

Image link_code_object(const Image& object, const TargetInfo& target) {
  llvm::SmallString<128> name;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("sublet", name)) {
    fail(target, "no temporary folder for the linker: " + error.message() + "\nSet TMPDIR to one.");
  }
  const std::filesystem::path folder = name.c_str(), input = folder / "kernel.o",
                              output = folder / "kernel.hsaco";
  std::ofstream(input, std::ios::binary) << as_text(object);

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::Result result = [&] {
    const std::scoped_lock lock(llvm_globals());
    const SignalsKept signals;
    return lld::lldMain(
        {"ld.lld", "-shared", "--no-undefined", "--threads=1", input.c_str(), "-o", output.c_str()}, stream,
        stream, {{lld::Gnu, &lld::elf::link}});
  }();

  std::optional<Image> linked = read_file(output);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  if (result.retCode != 0 || !linked) fail(target, messages);
  return std::move(*linked);
}

}  // namespace sublet::detail::jit
