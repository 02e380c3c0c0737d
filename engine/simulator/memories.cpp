#include "engine/simulator/memories.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

namespace sublet::detail {
namespace {

std::string subject_of(const Program& program, const Memory& memory) {
  switch (memory.source) {
    case Memory::Source::parameter:
      // A kernel that runs launches side by side has no parameters of its own.
      if (program.parameters.empty()) return fmt::format("memory {}", memory.index);

      return fmt::format("parameter \"{}\"", program.parameters[memory.index].name);
    case Memory::Source::scratch: return "scratch memory";
    case Memory::Source::workspace: return "the workspace";
    case Memory::Source::list_table: return "the table of a list's test";
    case Memory::Source::verdicts: return "the verdicts on lists";
    case Memory::Source::array: return "a Local array";
    case Memory::Source::log: return "the log";
    case Memory::Source::fault_record: break;
  }
  return "the fault record";
}

}  // namespace

Memories::Memories(const Program& program, const Entry& entry,
                   std::span<const std::span<std::byte>> arguments)
    : shared_(entry.shared_bytes), numbers_(entry.function.size()) {
  const ir::Function& function = entry.function;
  const std::size_t buffers = entry.memories.size();
  for (std::size_t k = 0; k < buffers; ++k)
    areas_.push_back({subject_of(program, entry.memories[k]), arguments[k]});
  for (ir::Value value = 0; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    numbers_[value] = op.code == Opcode::buffer ? op.immediate : areas_.size();
    if (op.code == Opcode::allocate) areas_.push_back(array_of(program, entry, op));
  }

  // Shared arrays have one shadow, so that two which overlap are seen to.
  const auto is_shared = [&](std::size_t area) { return areas_.at(area).reach == ThreadRaces::Reach::block; };
  const std::size_t shared = areas_.size();
  const std::vector<std::size_t> cells = cell_sizes(function, shared + 1, [&](ir::Value memory) {
    return is_shared(numbers_[memory]) ? shared : numbers_[memory];
  });
  const auto shadow = [&](std::size_t number, std::string subject, std::size_t bytes,
                          std::size_t element_size) -> ThreadRaces::Shadow* {
    if (cells[number] == 0) return nullptr;
    shadows_.push_back(
        std::make_unique<ThreadRaces::Shadow>(std::move(subject), bytes, cells[number], element_size));
    return shadows_.back().get();
  };
  ThreadRaces::Shadow* const of_shared = shadow(shared, "shared memory", shared_.size(), 1);
  for (std::size_t k = 0; k < areas_.size(); ++k) {
    Area& area = areas_[k];
    if (is_shared(k)) area.shadow = of_shared;
    if (k >= buffers) continue;
    const Memory& memory = entry.memories[k];
    const bool is_parameter = memory.source == Memory::Source::parameter && !program.parameters.empty();
    area.shadow = shadow(k, area.subject, area.bytes.size(),
                         is_parameter ? program.parameters[memory.index].element.size : cells[k]);
  }
  areas_.push_back({.subject = "shared memory",
                    .bytes = shared_,
                    .shadow = of_shared,
                    .reach = ThreadRaces::Reach::block});
}

Memories::Area Memories::array_of(const Program& program, const Entry& entry, const ir::Op& op) {
  const std::size_t size = entry.function[op.count()].immediate * size_of(op.type);
  if (op.as<Space>() != Space::shared) {
    own_arrays_.push_back(std::make_unique_for_overwrite<std::byte[]>(size * entry.threads));
    return {"a thread's array", {own_arrays_.back().get(), size}, size};
  }
  const std::size_t start = op.immediate >> 8;
  if (start + size > shared_.size()) {
    throw Error(fmt::format("{}a shared array ends at byte {}, and the block has {}; please report this",
                            heading("internal error", program), start + size, shared_.size()));
  }
  return {.subject = "a shared array",
          .bytes = std::span(shared_).subspan(start, size),
          .reach = ThreadRaces::Reach::block,
          .start_in_shadow = start};
}

void Memories::renew(ir::Value array, std::span<const Thread> threads) const {
  const Area& area = (*this)[array];
  for (const Thread thread : threads)
    std::fill_n(area.bytes.data() + thread * area.bytes_between_threads, area.bytes_between_threads, poison);
}

}  // namespace sublet::detail
