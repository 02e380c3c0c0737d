#include "engine/simulator/graph.hpp"

namespace sublet::detail {
namespace {

class SimulatedGraph final : public DeviceGraph {
 public:
  SimulatedGraph(Script script, const FaultRecord& record) : script_(std::move(script)), record_(record) {}

  bool update(const Script& script) override {
    if (!script.has_shape_of(script_)) return false;
    script_ = script;
    return true;
  }

  void launch() override { play(0, script_.nodes().size()); }

 private:
  void play(std::size_t next, std::size_t end) const {
    using Kind = Script::Node::Kind;
    for (; next < end; ++next) {
      const Script::Node& node = script_.nodes()[next];
      if (node.kind == Kind::kernel) {
        node.code->launch({node.entry, node.blocks, script_.memories(node), script_.slots(node), {}});
        continue;
      }
      const std::size_t first = next + 1;
      next = script_.end_of(next);
      while (*node.flag != std::byte{} && record_.fault == 0) {
        play(first, next);
        if (node.kind == Kind::run_if) break;
        // A GPU makes several rounds for each test, which puts the guards to work.
        if (node.kind == Kind::repeat_guarded) play(first, next);
      }
    }
  }

  Script script_;
  const FaultRecord& record_;
};

}  // namespace

std::unique_ptr<DeviceGraph> make_simulated_graph(const Script& script, const Backend::Mailbox& mailbox) {
  return std::make_unique<SimulatedGraph>(script, *mailbox.host_record);
}

}  // namespace sublet::detail
