#include "jit/llvm/linker.hpp"

#include <lld/Common/Driver.h>
#include <llvm/Support/Signals.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <mutex>

#include "jit/codegen/backend.hpp"
#include "jit/codegen/math_library.hpp"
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

Image link_shared_object(const Image& object, const TargetInfo& target) {
  const WorkFolder folder;
  const std::string input = folder.write("kernel.o", as_text(object)), output = folder.file("kernel.so");
  std::vector<const char*> words{"ld.lld",      "-shared", "--no-undefined", "--threads=1",
                                 input.c_str(), "-o",      output.c_str()};
  Paths needed;
  if (!target.is_gpu()) {
    words.insert(words.end(), {"--strip-all", "-z", "noseparate-code", "--as-needed"});
    needed = host_libraries();
  }
  for (const std::filesystem::path& library : needed) words.push_back(library.c_str());

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const auto link = [&] {
    const std::scoped_lock lock(llvm_globals());
    const SignalsKept signals;
    return lld::lldMain(words, stream, stream, {{lld::Gnu, &lld::elf::link}});
  };
  // lld keeps allocators in thread-locals, and this thread's have ended if it is in a global's destructor.
  const lld::Result result = std::async(std::launch::async, link).get();

  std::optional<Image> linked = read_file(output);
  if (result.retCode != 0 || !linked) fail(target, messages);
  return std::move(*linked);
}

}  // namespace sublet::detail::jit
