#include "tests/jit/support.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <sublet/error.hpp>

#include "jit/codegen/system.hpp"

namespace sublet::test {

using namespace detail;

namespace {
bool skipped = false;
}

void skip(const std::string& reason) {
  fmt::print("skipped: {}\n", reason);
  skipped = true;
}

bool was_skipped() { return skipped; }

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "sublet-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Setting::Setting(const char* name, const std::string& value) : name_(name), before_(environment(name)) {
  setenv(name, value.c_str(), 1);
}

Setting::~Setting() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

std::string error_of(const Module& module, const TargetInfo& architecture) try {
  jit::compile_module(module, architecture, jit::Listings::none);
  return {};
} catch (const CompileError& error) {
  return error.what();
}

EntryBuilder::EntryBuilder(std::string symbol, std::size_t memories) {
  entry.symbol = std::move(symbol);
  for (std::size_t i = 0; i < memories; ++i) {
    entry.memories.push_back({.index = i, .written = true, .noalias = true, .alignment = 8});
  }
}

ir::Value EntryBuilder::add(Opcode code, Type type, std::vector<ir::Value> operands, Bits immediate) {
  const ir::Value value = entry.function.size();
  entry.function.ops.push_back({code, type, std::move(operands), immediate});
  if (!ir::is_leaf(code)) entry.function.body.ops.push_back(value);
  return value;
}

std::vector<ir::Value> EntryBuilder::access(std::size_t memory, std::size_t offset) {
  return {add(Opcode::buffer, Type::none, {}, memory), add(Opcode::constant, Type::i64, {}, offset),
          add(Opcode::constant, Type::boolean, {}, 1)};
}

ir::Value EntryBuilder::load(std::size_t memory, Type type, std::size_t offset) {
  return add(Opcode::load, type, access(memory, offset));
}

void EntryBuilder::store(std::size_t memory, std::size_t offset, ir::Value value) {
  std::vector<ir::Value> operands = access(memory, offset);
  operands.push_back(value);
  add(Opcode::store, Type::none, std::move(operands));
}

}  // namespace sublet::test
