#include "runtime/host/backends.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <atomic>

#include "plan/interpreter.hpp"
#include "runtime/host/threads.hpp"

namespace sublet::detail {
namespace {

class HostBackend : public Backend {
 public:
  HostBackend() {
    log_->claimed = log_->used = 0;  // the words stay untouched, and so take no memory until a kernel prints
    mailbox_ = {&record_, reinterpret_cast<std::byte*>(&record_), reinterpret_cast<std::byte*>(log_.get())};
  }

  Tick now() const override { return now_; }
  Tick advance() override { return ++now_; }
  void synchronize() override {}
  std::chrono::duration<double> time(FunctionRef<void()> queue) override {
    const auto start = std::chrono::steady_clock::now();
    queue();
    return std::chrono::steady_clock::now() - start;
  }

  void copy(std::byte* to, std::span<const std::byte> from) override { std::ranges::copy(from, to); }
  std::uint64_t await_word(const std::byte* from) override {
    std::uint64_t word = 0;
    peek(std::as_writable_bytes(std::span(&word, 1)), from);
    return word;
  }
  void peek(std::span<std::byte> host, const std::byte* from) override {
    std::copy_n(from, host.size(), host.begin());
  }
  void clear(std::span<std::byte> memory) override { std::ranges::fill(memory, std::byte{}); }

 private:
  std::atomic<Tick> now_ = 0;
  FaultRecord record_{};
  std::unique_ptr<Log> log_ = std::make_unique_for_overwrite<Log>();
};

class CpuCode final : public Code {
 public:
  CpuCode(const jit::Image& object, const Module& module) : library_(object) {
    for (const Entry& entry : module.entries) entries_.push_back(library_.find(entry.symbol));
  }

  void launch(const Call& call) const override { run_blocks(entries_[call.entry], call.slots, call.blocks); }

 private:
  jit::HostLibrary library_;
  std::vector<jit::HostLibrary::EntryPoint> entries_;
};

class CpuBackend final : public HostBackend {
 public:
  CpuBackend() {
    const int threads = omp_get_max_threads();
    const std::string processor = jit::host_description();
    properties_.description =
        fmt::format("{} CPU, {} thread{}", processor.substr(0, processor.find_first_of(" ,+")), threads,
                    threads == 1 ? "" : "s");
    properties_.identity = fmt::format("{} x{}", processor, threads);
    properties_.machine = jit::machine_of(properties_.architecture);
    properties_.width = static_cast<std::uint64_t>(threads);
  }

  Loaded load(const Plan& /*plan*/, const Module& module, Compiler /*compiler*/) override {
    const auto no_assembler = [](const jit::Image& image) { return image; };
    jit::Compiled compiled = jit::compile_cached(module, properties_.architecture, no_assembler);
    auto code = std::make_unique<CpuCode>(*compiled.image, module);
    return {std::move(code), std::move(compiled)};
  }
};

class InterpretedCode final : public Code {
 public:
  InterpretedCode(const Plan& plan, const Module& module) : plan_(plan), module_(module) {}

  void launch(const Call& call) const override {
    interpret(plan_, module_.entries[call.entry], call.memories, call.slots.subspan(call.memories.size()));
  }

 private:
  const Plan& plan_;
  const Module& module_;
};

class CheckBackend final : public HostBackend {
 public:
  CheckBackend() {
    properties_.description = "race-detecting interpreter";
    properties_.identity = "check";
    properties_.machine = {.kind = Machine::Kind::interpreter};
  }

  Loaded load(const Plan& plan, const Module& module, Compiler /*compiler*/) override {
    return {std::make_unique<InterpretedCode>(plan, module), std::nullopt};
  }
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }
std::unique_ptr<Backend> make_check_backend() { return std::make_unique<CheckBackend>(); }

}  // namespace sublet::detail
