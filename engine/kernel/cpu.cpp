#include "engine/kernel/cpu.hpp"

#include "jit/llvm/host_library.hpp"
#include "runtime/host/threads.hpp"

namespace sublet::detail {
namespace {

class CpuCode final : public Code {
 public:
  explicit CpuCode(const Variant& variant) : library_(*variant.image) {
    for (const EntryLayout& entry : variant.entries) entries_.push_back(library_.find(entry.symbol));
  }

  void launch(const Call& call) const override { run_blocks(entries_[call.entry], call.slots, call.blocks); }

 private:
  jit::HostLibrary library_;
  std::vector<HostEntry> entries_;
};

}  // namespace

std::unique_ptr<Code> load_on_cpu(const Variant& variant) { return std::make_unique<CpuCode>(variant); }

}  // namespace sublet::detail
