#include "engine/simulator/backend.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

#include "engine/simulator/graph.hpp"
#include "engine/simulator/simulator.hpp"
#include "jit/codegen/access.hpp"

namespace sublet::detail {
namespace {

/// So few that a small launch already gives each resident block several turns.
constexpr unsigned cores = 3, resident_per_core = 2, width_per_core = 8;

class SimulatedCode final : public Code {
 public:
  SimulatedCode(const Program& program, Module module, unsigned subgroup_width)
      : program_(program),
        module_(std::move(module)),
        subgroup_width_(subgroup_width),
        table_(jit::table_slots(module_)) {}

  void launch(const Call& call) const override {
    if (call.blocks <= 0) return;
    const Entry& entry = module_.entries[call.entry];
    if (entry.table_position) {
      for (std::size_t k = 0; k < call.slots.size(); ++k)
        table_.at(*entry.table_position + k) = call.slots[k];
      return;
    }
    for (std::size_t slot = direct_slots; slot < call.slots.size(); ++slot) {
      if (table_[slot - direct_slots] == call.slots[slot]) continue;
      throw Error(fmt::format("{}no entry has put slot {} in the table of parameters; please report this",
                              heading("internal error", program_), slot));
    }
    simulate(program_, entry, call, subgroup_width_);
  }

  std::uint64_t resident_blocks(std::size_t /*entry*/) const override { return resident_per_core * cores; }

 private:
  const Program& program_;
  Module module_;
  unsigned subgroup_width_;
  /// The device's lock guards it.
  mutable std::vector<std::optional<std::uint64_t>> table_;
};

class SimulatorBackend final : public IrBackend {
 public:
  explicit SimulatorBackend(TargetInfo target)
      : IrBackend({.description = fmt::format("simulator of {}", target.name),
                   .identity = fmt::format("simulator {} x{}", target.name, cores),
                   .target = target,
                   .width = width_per_core * cores,
                   .graphs = {.exist = true, .update_in_flight = true, .steer = true}}) {
    properties_.target.cores = cores;
  }

  std::unique_ptr<DeviceGraph> make_graph(const Script& script) override {
    return make_simulated_graph(script, mailbox());
  }

  std::unique_ptr<Code> load(const Program& program, Module module) const override {
    return std::make_unique<SimulatedCode>(program, std::move(module), properties_.target.subgroup_width);
  }
};

std::optional<TargetInfo> gpu_named(std::string_view name) try {
  const TargetInfo target = describe_target(name);
  return target.is_gpu() ? std::optional(target) : std::nullopt;
} catch (const CompileError&) {
  return std::nullopt;
}

}  // namespace

std::unique_ptr<IrBackend> make_simulator_backend(std::string_view target) {
  if (const auto gpu = gpu_named(target)) return std::make_unique<SimulatorBackend>(*gpu);
  throw DeviceError(
      fmt::format("DeviceError: cannot simulate \"{}\", which is no GPU's architecture\n"
                  "Use a name such as simulator:sm_90 or simulator:gfx942.",
                  target));
}

}  // namespace sublet::detail
