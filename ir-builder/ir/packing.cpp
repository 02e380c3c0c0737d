#include "ir/packing.hpp"

#include "ir/foreign.hpp"
#include "ir/verifier.hpp"
#include "support/archive.hpp"

namespace sublet::detail {
namespace ir {

SUBLET_FIELDS(Block, counters, ops)
SUBLET_FIELDS(Function, ops, body)

/// Opcodes differ between releases, and their fixed numbers do not.
template <class Archive>
void serialize(Archive& archive, Op& op) {
  auto& [code, type, operands, immediate, site, blocks] = op;
  Operation number = fixed_number(code);
  archive(number, type, operands, immediate, site, blocks);
  if constexpr (Archive::is_loading::value) code = opcode_of(number);
}

}  // namespace ir

SUBLET_FIELDS(ForeignType, type, size, word)
SUBLET_FIELDS(ForeignCode::File, name, text)
SUBLET_FIELDS(ForeignCode, is_bitcode, for_cpu, for_nvidia, for_amd, files, defines, digest)

/// By value: nothing relies on what they share.
template <class Archive, class T>
void serialize_each(Archive& archive, std::vector<std::shared_ptr<const T>>& shared) {
  std::vector<T> values;
  for (const auto& each : shared) values.push_back(*each);
  archive(values);
  if constexpr (Archive::is_loading::value) {
    for (T& value : values) shared.push_back(std::make_shared<const T>(std::move(value)));
  }
}

template <class Archive>
void serialize(Archive& archive, ForeignFunction& function) {
  auto& [name, result, parameters, codes, digest, host] = function;
  archive(name, result, parameters, digest);
  serialize_each(archive, codes);
}

template <class Archive>
void serialize(Archive& archive, Program& program) {
  archive(program.name, program.parameters, program.math, program.sites, program.function, program.digest);
  serialize_each(archive, program.foreign);
}

constexpr FileFormat format{"SubletP\n", "kernel", 1};

Bytes pack_program(const Program& program) { return pack(format, program); }

std::shared_ptr<Program> unpack_program(std::span<const std::byte> bytes) try {
  const auto program = std::make_shared<Program>();
  unpack(format, bytes, *program);
  ir::verify(program->function, ir::Level::traced);
  return program;
} catch (const FormatError& error) {
  throw Error(std::string("the saved kernel ") + error.what());
}

}  // namespace sublet::detail
