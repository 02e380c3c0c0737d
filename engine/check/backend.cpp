#include "engine/check/backend.hpp"

#include "engine/check/interpreter.hpp"

namespace sublet::detail {
namespace {

class InterpretedCode final : public Code {
 public:
  InterpretedCode(const Program& program, Module module) : program_(program), module_(std::move(module)) {}

  void launch(const Call& call) const override {
    interpret(program_, module_.entries[call.entry], call.memories, call.slots.subspan(call.memories.size()));
  }

 private:
  const Program& program_;
  Module module_;
};

class CheckBackend final : public IrBackend {
 public:
  CheckBackend()
      : IrBackend({"race-detecting interpreter", "check", {.kind = TargetInfo::Kind::interpreter}}) {}

  std::unique_ptr<Code> load(const Program& program, Module module) const override {
    return std::make_unique<InterpretedCode>(program, std::move(module));
  }
};

}  // namespace

std::unique_ptr<Backend> make_check_backend() { return std::make_unique<CheckBackend>(); }

}  // namespace sublet::detail
