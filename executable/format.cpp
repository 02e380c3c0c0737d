// An Executable as bytes.
#include "executable/executable.hpp"
#include "executable/layouts_archive.hpp"

namespace sublet::detail {

SUBLET_FIELDS(Fault, site, subject, kind)
SUBLET_FIELDS(ScalarOp, code, type, from, function)
SUBLET_FIELDS(Instruction, operation, result, operands, constant)
SUBLET_FIELDS(Step, kind, index, instruction, only_checks)
SUBLET_FIELDS(RangeInstruction, kind, operation, operands, immediate, relation)
SUBLET_FIELDS(RangeProgram, instructions)
SUBLET_FIELDS(Listed, list, type, position, enabled, scale, rest)
SUBLET_FIELDS(LaunchTest::Probe, values, reach)
SUBLET_FIELDS(LaunchTest::OnDevice, registers, stage, fault, extent, target, writers, array)
SUBLET_FIELDS(LaunchTest, kind, probes, sides, parameter, type, message, on_device)
SUBLET_FIELDS(StageTests, ranges, tests, stage)
SUBLET_FIELDS(LaunchQueries::Decision, outcome, reach, harmless)
SUBLET_FIELDS(LaunchQueries::EarlyFault, fault, failed, index, extent, reach, of_check)
SUBLET_FIELDS(LaunchQueries::Access, parameter, unit, kind, offset, enabled, reach, in_serial_loop, statement,
              listed)
SUBLET_FIELDS(LaunchQueries::Loop, axes)
SUBLET_FIELDS(LaunchQueries, ranges, decisions, early_faults, accesses, loops, extents, sizes)
SUBLET_FIELDS(ScratchArray, count, element_size)
SUBLET_FIELDS(LaunchPlan, signature, sites, faults, prints, layouts, inputs, register_count, scratch_bytes,
              arrays, array_counts, steps, tests, waits, queries, deciding, lists)
SUBLET_FIELDS(Specialization, kept_checks, extents, sizes, width, narrow, aligned, tests_lists)
SUBLET_FIELDS(Memory, source, index, written, noalias, is_input, alignment)
SUBLET_FIELDS(ScalarArgument, source, type)
SUBLET_FIELDS(TensorMap::Axis, extent, stride, box)
SUBLET_FIELDS(TensorMap, memory, element_bytes, rounds, axes)
SUBLET_FIELDS(EntryLayout, symbol, stage, memories, arguments, tensors, setup, blocks, threads, shared_bytes,
              reversible, table_position)

template <class Archive>
void serialize(Archive& archive, Variant& variant) {
  auto& [specialization, entries, register_count, workspace_bytes, prints, awaits_predecessor, image_key,
         image] = variant;
  std::string code(image ? as_text(*image) : "");
  archive(specialization, entries, register_count, workspace_bytes, prints, awaits_predecessor, image_key,
          code);
  if (!image && !code.empty()) image = std::make_shared<const Image>(to_bytes(code));
}

constexpr FileFormat format{"SubletX\n", "executable", 6};

Bytes serialize(const Executable& executable) { return pack(format, *executable.plan, executable.variants); }

Executable deserialize(std::span<const std::byte> bytes) try {
  auto plan = std::make_shared<LaunchPlan>();
  Executable executable{plan};
  unpack(format, bytes, *plan, executable.variants);
  return executable;
} catch (const FormatError& error) {
  throw Error(std::string("the executable ") + error.what());
}

}  // namespace sublet::detail
