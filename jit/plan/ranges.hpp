// Extracts, from a lowered function, the interval program that bounds some of its values.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "analysis/symbols.hpp"
#include "executable/range_program.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {

class RangeExtractor {
 public:
  /// The register that holds a value at launch, if one does.
  using Inputs = FunctionRef<std::optional<Register>(ir::Value)>;

  /// `subscripts` are worth scanning an index list for; `conditions` are not. Only these can be asked for.
  RangeExtractor(const Program& program, const Symbols& symbols, Inputs inputs,
                 std::span<const Probe> subscripts, std::span<const Probe> conditions);

  /// The values that a probe takes, narrowed by the branches around it.
  Slot values(Probe probe);
  /// 1 if the operation runs for every value of the counters around it, 0 if it never runs, else both.
  Slot reach(ir::Value op);
  /// Takes a subscript apart, if it has that form.
  std::optional<Listed> as_listed(Probe subscript);

  RangeProgram finish() { return std::move(result_); }

 private:
  /// What some conditions say about the values in them.
  struct Context {
    const Context* outer = nullptr;
    std::unordered_map<ir::Value, Slot> narrowed{};
    bool narrows = false;
    std::optional<Slot> reach{};
  };
  struct Known {
    Slot slot;
    /// A bit for each loop counter that it depends on.
    std::uint64_t counters;
  };

  std::vector<ir::Value> sources(ir::Value value) const;
  bool is_derived(ir::Value value) const;
  void define(ir::Value value);
  Slot emit(const RangeInstruction& instruction);
  Slot derive(ir::Value value, const Context& context, int depth);
  Slot lookup(ir::Value value, const Context& context, int depth);
  Context& context_of(ir::Value op);
  void narrow(Context& context, ir::Value condition, bool holds, int depth);
  void order(Context& context, ir::Value low, ir::Value high, Bits gap);

  const Program& program_;
  const Symbols& symbols_;
  const ir::Function& function_;
  Inputs inputs_;
  std::unordered_set<ir::Value> wants_list_;
  std::unordered_map<ir::Value, Known> known_;
  std::map<std::pair<ir::Value, unsigned>, Context> contexts_;
  std::map<std::array<Bits, 5>, Slot> emitted_;
  RangeProgram result_;
};

}  // namespace sublet::detail
