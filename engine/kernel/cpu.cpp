#include "engine/kernel/cpu.hpp"

#include "engine/kernel/host_calls.hpp"
#include "jit/llvm/host_library.hpp"
#include "runtime/host/threads.hpp"

namespace sublet::detail {
namespace {

class CpuCode final : public Code {
 public:
  CpuCode(const Variant& variant, const ForeignFunctions& foreign)
      : host_calls_(foreign), library_(*variant.image, host_calls_.symbols()) {
    for (const EntryLayout& entry : variant.entries) entries_.push_back(library_.find(entry.symbol));
  }

  void launch(const Call& call) const override {
    run_blocks(entries_[call.entry], call.slots, call.blocks);
    host_calls_.rethrow();
  }

 private:
  mutable HostCalls host_calls_;
  jit::HostLibrary library_;
  std::vector<HostEntry> entries_;
};

}  // namespace

std::unique_ptr<Code> load_on_cpu(const Variant& variant, const ForeignFunctions& foreign) {
  return std::make_unique<CpuCode>(variant, foreign);
}

}  // namespace sublet::detail
