// The operations that drive matrix units, as the vendors' documents describe them.
//
// What runs in the background takes effect as late as it may. A copy poisons its destination when it starts
// and fills it when it is waited for, and a wide product counts as reading its factors at both times.
#pragma once

#include <deque>
#include <map>

#include "engine/simulator/memories.hpp"
#include "engine/simulator/registers.hpp"
#include "ir/matrix_instructions.hpp"
#include "jit/model/matrix_units.hpp"

namespace sublet::detail {

class SimulatedUnits {
 public:
  /// `slots` are all those of the entry.
  SimulatedUnits(const Program& program, const Entry& entry, std::span<const Bits> slots,
                 unsigned subgroup_width, const RegisterFile& registers, Memories& memories,
                 ThreadRaces& races);

  /// Returns false if the operation is of another kind.
  bool run(ir::Value value, std::span<const Thread> active);
  /// Nothing may still be on its way.
  void end_block();

 private:
  /// Some bytes of shared memory that an operation reads or will fill.
  struct Transfer {
    const ir::Op* op = nullptr;
    Thread thread = 0;
    std::size_t address = 0, size = 0;
    std::array<std::byte, 16> bytes{};
  };
  /// The last is still open.
  using Batches = std::deque<std::vector<Transfer>>;
  struct Signal {
    Bits phases = 0;
    std::optional<std::size_t> expected{};
    std::vector<Transfer> coming{};
  };
  /// For each row of a left factor or column of a right one, its terms.
  using Factor = std::vector<double>;

  [[noreturn]] void fail(std::string_view fault) const;
  Bits operand(const ir::Op& op, std::size_t k, std::size_t thread) const {
    return registers_[op.operands[k]][static_cast<Thread>(thread)];
  }
  Bits& result(ir::Value value, std::size_t k, std::size_t thread);
  std::byte* touch(const Transfer& transfer, Touch how);

  void load_matrices(ir::Value value, const ir::Op& op);
  Factor held_factor(const ir::Op& op, std::size_t side, std::size_t first_lane) const;
  Factor described_factor(const ir::Op& op, std::size_t side, Thread thread);
  void multiply(ir::Value value, const ir::Op& op);

  void start_copy(const ir::Op& op, Thread thread);
  void start_tensor_copy(const ir::Op& op, Thread thread);
  Signal& signal_of(const ir::Op& op, Thread thread);
  void await_signal(const ir::Op& op, Thread thread);
  void retire(Batches& batches, std::size_t pending, Touch how);

  const Program& program_;
  const Entry& entry_;
  std::span<const Bits> slots_;
  std::size_t width_;
  const RegisterFile& registers_;
  Memories& memories_;
  ThreadRaces& races_;
  /// Of each operation that has several: the first for each thread, then the second, and so on.
  std::map<ir::Value, std::vector<Bits>> results_;
  Batches copies_{1}, products_{1};
  std::map<Bits, Signal> signals_;
};

}  // namespace sublet::detail
