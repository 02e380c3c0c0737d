// Interprets the PTX of integer kernels whose threads do not cooperate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

/// It throws a `std::runtime_error` at what it does not know, or at an access that is not allowed.
class PtxKernel {
 public:
  using Reach = std::function<bool(const std::byte*, std::size_t)>;

  PtxKernel(std::string_view module, std::string_view symbol);

  /// The values that a launch's parameters point to.
  std::vector<std::uint64_t> read(const std::uint64_t* const* parameters) const;
  /// Runs the threads one after another, from the last.
  void run(unsigned blocks, unsigned threads, const std::vector<std::uint64_t>& parameters,
           const Reach& reach) const;

 private:
  struct Type {
    unsigned bits = 64;
    bool is_signed = false;

    /// The low bits, extended to 64.
    std::uint64_t of(std::uint64_t value) const;
  };
  struct Instruction {
    std::string text, name;
    std::vector<std::string> modifiers;
    /// Of the result, and of the inputs.
    Type type, from;
    /// Slots. A vector has one for each element, and an address one for its base and one for its offset.
    std::vector<std::size_t> operands;
    std::size_t guard = 0;
    bool guard_holds = true;

    bool has(std::string_view modifier) const;
  };
  using Slots = std::vector<std::uint64_t>;

  std::size_t slot_of(const std::string& name);
  void parse(const std::string& statement);
  static void access(const Instruction& instruction, Slots& slots, const Reach& reach);
  static std::uint64_t compute(const Instruction& instruction, const Slots& slots);

  /// Registers, parameters, numbers and labels each have a slot.
  std::map<std::string, std::size_t> names_;
  Slots initial_;
  std::size_t block_ = slot_of("%ctaid.x"), thread_ = slot_of("%tid.x");
  std::vector<std::pair<std::size_t, Type>> parameters_;
  std::vector<Instruction> instructions_;
};

}  // namespace stand_in
