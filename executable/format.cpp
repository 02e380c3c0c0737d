// An Executable as bytes: a header, and then each field in the order of its struct.
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <cstring>
#include <sstream>
#include <sublet/error.hpp>

#include "executable/executable.hpp"

namespace sublet::detail {

// A struct that gains a field does not compile until it is listed here. Raise the version then.
#define SUBLET_FIELDS(Struct, ...)                  \
  template <class Archive>                          \
  void serialize(Archive& archive, Struct& whole) { \
    auto& [__VA_ARGS__] = whole;                    \
    archive(__VA_ARGS__);                           \
  }
SUBLET_FIELDS(Digest, high, low)
SUBLET_FIELDS(Parameter, name, kind, element, rank, structure)
SUBLET_FIELDS(Signature, name, parameters)
SUBLET_FIELDS(Site, file, line, text, types)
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
SUBLET_FIELDS(LaunchPlan, signature, sites, faults, prints, inputs, register_count, scratch_bytes, arrays,
              array_counts, steps, tests, waits, queries, deciding, lists)
SUBLET_FIELDS(Specialization, kept_checks, extents, sizes, width, narrow, aligned, tests_lists)
SUBLET_FIELDS(Memory, source, index, written, noalias, is_input, alignment)
SUBLET_FIELDS(ScalarArgument, source, type)
SUBLET_FIELDS(TensorMap::Axis, extent, stride, box)
SUBLET_FIELDS(TensorMap, memory, element_bytes, rounds, axes)
SUBLET_FIELDS(EntryLayout, symbol, stage, memories, arguments, tensors, setup, blocks, threads, shared_bytes,
              reversible, table_position)
#undef SUBLET_FIELDS

template <class Archive>
void serialize(Archive& archive, ElementType& element) {
  archive(element.type, element.size);
}

template <class Archive>
void serialize(Archive& archive, Variant& variant) {
  auto& [specialization, entries, register_count, workspace_bytes, prints, awaits_predecessor, image_key,
         image] = variant;
  std::string code(image ? as_text(*image) : "");
  archive(specialization, entries, register_count, workspace_bytes, prints, awaits_predecessor, image_key,
          code);
  if (!image && !code.empty()) image = std::make_shared<const Image>(to_bytes(code));
}

namespace {

struct Header {
  std::array<char, 8> magic{'S', 'u', 'b', 'l', 'e', 't', 'X', '\n'};
  std::uint64_t version = 5;
  Digest checksum{};
};
static_assert(std::has_unique_object_representations_v<Header>);

}  // namespace

Bytes serialize(const Executable& executable) {
  std::ostringstream body;
  cereal::BinaryOutputArchive archive(body);
  archive(*executable.plan, executable.variants);
  const Header header{.checksum = hash(std::as_bytes(std::span(body.view())))};
  return to_bytes(std::string(as_text(std::as_bytes(std::span(&header, 1)))).append(body.view()));
}

Executable deserialize(std::span<const std::byte> bytes) {
  Header header;
  if (bytes.size() < sizeof header) throw Error("the executable is cut short");
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes = bytes.subspan(sizeof header);
  if (header.magic != Header{}.magic) throw Error("these bytes are no executable of Sublet's");
  if (header.version != Header{}.version)
    throw Error("the executable has the format " + std::to_string(header.version) +
                ", which this library cannot read");
  if (header.checksum != hash(bytes)) throw Error("the executable is damaged");

  std::istringstream body{std::string(as_text(bytes))};
  cereal::BinaryInputArchive archive(body);
  auto plan = std::make_shared<LaunchPlan>();
  Executable executable{plan};
  archive(*plan, executable.variants);
  return executable;
}

}  // namespace sublet::detail
