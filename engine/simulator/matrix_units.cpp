#include "engine/simulator/matrix_units.hpp"

#include <fmt/format.h>

#include <cstring>
#include <sublet/error.hpp>

#include "ir/narrow_floats.hpp"

namespace sublet::detail {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t chunk = 16, wide_lanes = 128;
/// An address in a buffer holds the buffer's place among the operations above this bit.
constexpr unsigned offset_bits = 44;

std::size_t swizzled(std::size_t address, std::size_t width) {
  return address ^ ((address >> 7) % (width / chunk) << 4);
}

Bits converted(Type to, Type from, Bits bits) {
  return evaluate({.code = Operation::convert, .type = to, .from = from}, bits, 0, 0);
}

double number_of(Bits bits, const MatrixUnit& unit, bool is_unsigned) {
  constexpr Bits tf32_bits = 0xffffe000;
  if (unit.factor == Type::bf16) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  const Type type = is_unsigned ? Type::u8 : unit.factor;
  return std::bit_cast<double>(
      converted(Type::f64, type, wrap(type, type == Type::f32 ? bits & tf32_bits : bits)));
}

Bits sum_of(Type type, Bits start, const double* left, const double* right, std::int64_t depth) {
  double sum = is_floating(type) ? std::bit_cast<double>(converted(Type::f64, type, start)) : 0;
  for (std::int64_t k = 0; k < depth; ++k) sum += left[k] * right[k];
  return is_floating(type) ? converted(type, Type::f64, std::bit_cast<Bits>(sum))
                           : wrap(type, start + static_cast<Bits>(static_cast<std::int64_t>(sum)));
}

}  // namespace

SimulatedUnits::SimulatedUnits(const Program& program, const Entry& entry, std::span<const Bits> slots,
                               unsigned subgroup_width, const RegisterFile& registers, Memories& memories,
                               ThreadRaces& races)
    : program_(program),
      entry_(entry),
      slots_(slots),
      width_(subgroup_width),
      registers_(registers),
      memories_(memories),
      races_(races) {}

void SimulatedUnits::fail(std::string_view fault) const {
  throw Error(fmt::format("{}{}; please report this", heading("internal error", program_), fault));
}

Bits& SimulatedUnits::result(Value value, std::size_t k, std::size_t thread) {
  std::vector<Bits>& all = results_[value];
  all.resize(std::max(all.size(), (k + 1) * entry_.threads));
  return all[k * entry_.threads + thread];
}

std::byte* SimulatedUnits::touch(const Transfer& transfer, Touch how) {
  const Memories::Area& shared = memories_.all_shared();
  if (transfer.address % transfer.size != 0 || transfer.address + transfer.size > shared.bytes.size())
    fail(fmt::format("a `{}` cannot reach {} bytes at {}", ir::name_of(transfer.op->code), transfer.size,
                     transfer.address));
  if (shared.shadow != nullptr)
    races_.access(*shared.shadow, shared.reach, transfer.address, {*transfer.op, how, transfer.size},
                  transfer.thread);
  return shared.bytes.data() + transfer.address;
}

bool SimulatedUnits::run(Value value, std::span<const Thread> active) {
  const Op& op = entry_.function[value];
  const auto each = [&](const auto& action) { std::ranges::for_each(active, action); };
  const auto yield = [&](const auto& compute) {
    each([&](Thread thread) { registers_[value][thread] = compute(thread); });
  };
  const bool is_for_all = (op.code >= Opcode::mma && op.code <= Opcode::wide_wait) ||
                          op.code == Opcode::copy_commit || op.code == Opcode::copy_wait;
  if (is_for_all && active.size() != entry_.threads)
    fail(fmt::format("a divergent `{}`", ir::name_of(op.code)));
  switch (op.code) {
    using enum Opcode;
    case component: {
      const Bits* row = &result(op.input(), op.immediate, 0);
      yield([&](Thread thread) { return row[thread]; });
      break;
    }
    case address_of: {
      const Bits start =
          op.type == Type::u32 ? memories_[op.memory()].start_in_shadow : Bits{op.memory()} << offset_bits;
      yield([&](Thread thread) { return start + operand(op, 1, thread) * op.immediate; });
      break;
    }
    case round_to: {
      const auto narrow = [&](Bits x) { return ir::rounded(op.as<ir::Format>(), x); };
      yield([&](Thread thread) {
        return narrow(operand(op, 0, thread)) | narrow(operand(op, 1, thread)) << 16;
      });
      break;
    }
    case Opcode::load_matrices: this->load_matrices(value, op); break;
    case mma:
    case wide_mma: multiply(value, op); break;
    case wide_wait: retire(products_, op.immediate, Touch::read); [[fallthrough]];
    case wide_fence:
      for (std::size_t k = 0; k < op.operands.size(); ++k)
        each([&](Thread thread) { result(value, k, thread) = operand(op, k, thread); });
      break;
    case wide_commit: products_.emplace_back(); break;
    case copy_async: each([&](Thread thread) { start_copy(op, thread); }); break;
    case copy_commit: copies_.emplace_back(); break;
    case copy_wait: retire(copies_, op.immediate, Touch::write); break;
    case copy_tensor: each([&](Thread thread) { start_tensor_copy(op, thread); }); break;
    case signal_open: each([&](Thread thread) { signals_[operand(op, 0, thread)] = {}; }); break;
    case signal_expect:
      each([&](Thread thread) {
        if (std::exchange(signal_of(op, thread).expected, operand(op, 1, thread)))
          fail("a signal is reused before it was waited for");
      });
      break;
    case signal_wait: each([&](Thread thread) { await_signal(op, thread); }); break;
    case signal_close:
      each([&](Thread thread) {
        if (signal_of(op, thread).expected) fail("a signal is closed while copies are on their way");
        signals_.erase(operand(op, 0, thread));
      });
      break;
    case tensor_map:
    case async_fence: break;
    default: return false;
  }
  return true;
}

void SimulatedUnits::end_block() {
  const auto is_idle = [](const Batches& batches) {
    return std::ranges::all_of(batches, &Batches::value_type::empty);
  };
  if (!is_idle(copies_) || !is_idle(products_) || !signals_.empty())
    fail("a block ends with work in the background");
}

void SimulatedUnits::retire(Batches& batches, std::size_t pending, Touch how) {
  for (; batches.size() > pending + 1; batches.pop_front()) {
    for (const Transfer& transfer : batches.front()) {
      std::byte* place = touch(transfer, how);
      if (how == Touch::write) std::copy_n(transfer.bytes.begin(), transfer.size, place);
    }
  }
}

void SimulatedUnits::load_matrices(Value value, const Op& op) {
  std::vector<std::array<std::uint16_t, 8>> rows(entry_.threads);
  for (unsigned thread = 0; thread < entry_.threads; ++thread)
    std::memcpy(&rows[thread],
                touch({&op, static_cast<Thread>(thread), operand(op, 0, thread), chunk}, Touch::read), chunk);
  for (std::size_t thread = 0; thread < entry_.threads; ++thread) {
    const std::size_t lane = thread % width_, row = lane / 4, column = lane % 4 * 2;
    for (std::size_t k = 0; k < 4; ++k) {
      const auto* matrix = &rows[thread - lane + 8 * k];
      const auto at = [&](std::size_t j) {
        return Bits{op.immediate != 0 ? matrix[j][row] : matrix[row][j]};
      };
      result(value, k, thread) = at(column) | at(column + 1) << 16;
    }
  }
}

SimulatedUnits::Factor SimulatedUnits::held_factor(const Op& op, std::size_t side,
                                                   std::size_t first_lane) const {
  const ir::Product product = ir::Product::of(op);
  const MatrixUnit& unit = matrix_units()[product.unit];
  const std::int64_t rows = unit.extents[side] / unit.outer.lanes,
                     bits = 8 * std::int64_t{size_of(unit.factor)};
  Factor factor(unit.extents[side] * unit.depth);
  for (std::int64_t lane = 0; std::cmp_less(lane, width_); ++lane) {
    for (std::int64_t n = 0; n < unit.words_of(side) * unit.per_word(); ++n) {
      const std::int64_t word = n / unit.per_word(), part = n % unit.per_word();
      const std::int64_t outer = unit.outer.of_lane(lane) + unit.outer.of_register(word % rows);
      const std::int64_t k =
          unit.inner.of_lane(lane) + unit.inner.of_register(word / rows * unit.per_word() + part);
      const Bits held = operand(op, side * unit.words_of(0) + word, first_lane + lane);
      factor[outer * unit.depth + k] = number_of(held >> (part * bits), unit, product.is_unsigned[side]);
    }
  }
  return factor;
}

SimulatedUnits::Factor SimulatedUnits::described_factor(const Op& op, std::size_t side, Thread thread) {
  const ir::Product product = ir::Product::of(op);
  const MatrixUnit& unit = matrix_units()[product.unit];
  const Bits descriptor = operand(op, side == 0 ? 0 : product.is_held ? 4 : 1, thread);
  const auto field = [&](unsigned shift) { return (descriptor >> shift & 0x3fff) * chunk; };
  const std::size_t width = 256 >> (descriptor >> 62), size = size_of(unit.factor), depth = unit.depth;
  Factor factor((side == 0 ? 64 : product.columns) * depth);
  for (std::size_t n = 0; n < factor.size(); ++n) {
    const std::size_t outer = n / depth, k = n % depth;
    const std::size_t line = product.is_transposed[side] ? k : outer,
                      byte = (product.is_transposed[side] ? outer : k) * size;
    const std::size_t address = swizzled(
        field(0) + byte / width * field(16) + line / 8 * field(32) + line % 8 * width + byte % width, width);
    if (address % chunk == 0)
      touch(products_.back().emplace_back(Transfer{&op, thread, address, chunk}), Touch::read);
    Bits bits = 0;
    std::memcpy(&bits, &memories_.all_shared().bytes[address], size);
    factor[n] = number_of(bits, unit, product.is_unsigned[side]);
  }
  return factor;
}

void SimulatedUnits::multiply(Value value, const Op& op) {
  const ir::Product product = ir::Product::of(op);
  const MatrixUnit& unit = matrix_units()[product.unit];
  const bool is_wide = op.code == Opcode::wide_mma;
  const std::int64_t rows = unit.extents[0] / unit.sums[0].lanes,
                     columns = unit.extents[1] / unit.sums[1].lanes;
  // A wide product's sums are those of several of the unit's, side by side.
  const std::int64_t count = rows * columns * (is_wide ? product.columns / unit.extents[1] : 1);
  result(value, count - 1, 0) = 0;
  std::vector<Bits>& results = results_[value];
  Pair<Factor> factors;
  for (std::size_t first = 0; first < entry_.threads; first += width_) {
    const bool holds_left = !is_wide || product.is_held;
    for (const std::size_t side : {0, 1}) {
      if (side == 0 ? holds_left : !is_wide) {
        factors[side] = held_factor(op, side, first);
      } else if (first % wide_lanes == 0) {
        factors[side] = described_factor(op, side, static_cast<Thread>(first));
      }
    }
    const auto top =
        static_cast<std::int64_t>(holds_left ? 0 : first % wide_lanes / width_) * unit.extents[0];
    for (std::int64_t n = 0; n < count; ++n) {
      for (std::int64_t lane = 0; std::cmp_less(lane, width_); ++lane) {
        const std::int64_t row =
            top + unit.sums[0].of_lane(lane) + unit.sums[0].of_register(n / columns % rows);
        const std::int64_t column = n / (rows * columns) * unit.extents[1] + unit.sums[1].of_lane(lane) +
                                    unit.sums[1].of_register(n % columns);
        const Bits start = product.is_fresh ? 0 : operand(op, op.operands.size() - count + n, first + lane);
        results[n * entry_.threads + first + lane] = sum_of(op.type, start, &factors[0][row * unit.depth],
                                                            &factors[1][column * unit.depth], unit.depth);
      }
    }
  }
}

void SimulatedUnits::start_copy(const Op& op, Thread thread) {
  Transfer& copy = copies_.back().emplace_back(Transfer{&op, thread, operand(op, 0, thread), op.immediate});
  std::fill_n(touch(copy, Touch::write), copy.size, poison);
  if (operand(op, 2, thread) == 0) return;
  const Bits address = operand(op, 1, thread), offset = address & ((Bits{1} << offset_bits) - 1);
  const auto memory = static_cast<Value>(address >> offset_bits);
  if (memory >= entry_.function.size() || entry_.function[memory].code != Opcode::buffer ||
      offset + copy.size > memories_[memory].bytes.size() || offset % copy.size != 0)
    fail(fmt::format("thread {} copies {} bytes that are misaligned or outside their buffer", thread,
                     copy.size));
  std::copy_n(&memories_[memory].bytes[offset], copy.size, copy.bytes.begin());
}

void SimulatedUnits::start_tensor_copy(const Op& op, Thread thread) {
  const Op& described = entry_.function[op.source()];
  const TensorMap& tensor = entry_.tensors[ir::Box::of(described).number];
  const std::span<const std::byte> buffer = memories_[described.memory()].bytes;
  const std::size_t size = tensor.element_bytes, width = tensor.axes[0].box * size,
                    start = operand(op, 0, thread);
  std::size_t elements = 1;
  for (const TensorMap::Axis& axis : tensor.axes) elements *= axis.box;
  if (start % (8 * width) != 0 || operand(op, 3, thread) * size % chunk != 0)
    fail("a tensor copy is misaligned");

  std::vector<Transfer>& coming = signal_of(op, thread).coming;
  for (std::size_t n = 0; n < elements; ++n) {
    if (n * size % chunk == 0)
      std::fill_n(touch(coming.emplace_back(Transfer{&op, thread, swizzled(start + n * size, width), chunk}),
                        Touch::write),
                  chunk, poison);
    std::size_t rest = n, offset = 0;
    bool is_inside = true;
    for (std::size_t k = 0; k < tensor.axes.size(); rest /= tensor.axes[k++].box) {
      const auto at = static_cast<std::int64_t>(operand(op, 3 + k, thread) + rest % tensor.axes[k].box);
      is_inside = is_inside && at >= 0 && at < static_cast<std::int64_t>(slots_[tensor.axes[k].extent]);
      offset += at * slots_[tensor.axes[k].stride];
      if (k > 0 && slots_[tensor.axes[k].stride] % chunk != 0) fail("a tensor's stride is misaligned");
    }
    if (!is_inside) continue;
    if (offset + size > buffer.size()) fail("a tensor reaches past its buffer");
    Bits bits = 0;
    std::memcpy(&bits, &buffer[offset], size);
    if (tensor.rounds) bits = ir::rounded(ir::Format::tf32, bits);
    std::memcpy(&coming.back().bytes[n * size % chunk], &bits, size);
  }
}

SimulatedUnits::Signal& SimulatedUnits::signal_of(const Op& op, Thread thread) {
  const auto found = signals_.find(registers_[op.signal()][thread]);
  if (found == signals_.end()) fail("a signal is used while it is not open");
  return found->second;
}

void SimulatedUnits::await_signal(const Op& op, Thread thread) {
  Signal& signal = signal_of(op, thread);
  if (signal.phases % 2 != operand(op, 1, thread)) return;
  if (signal.expected != signal.coming.size() * chunk) fail("a wait for a signal would never end");
  for (const Transfer& copy : signal.coming)
    std::ranges::copy(copy.bytes, &memories_.all_shared().bytes[copy.address]);
  signal = {signal.phases + 1};
}

}  // namespace sublet::detail
