#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "jit/codegen/backend.hpp"

namespace sublet::test {

/// Says why, and has the run reported as skipped unless something else fails.
void skip(const std::string& reason);
bool was_skipped();

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable until it ends.
class Setting {
 public:
  Setting(const char* name, const std::string& value);
  ~Setting();
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// The message of the `CompileError` that compiling gives; empty if there is none.
std::string error_of(const detail::Module& module, const detail::TargetInfo& architecture);

/// Builds an entry by hand, whose memories are all of the kernel's parameters.
class EntryBuilder {
 public:
  explicit EntryBuilder(std::string symbol, std::size_t memories = 1);

  detail::ir::Value add(detail::Opcode code, detail::Type type, std::vector<detail::ir::Value> operands = {},
                        detail::Bits immediate = 0);
  detail::ir::Value load(std::size_t memory, detail::Type type, std::size_t offset);
  void store(std::size_t memory, std::size_t offset, detail::ir::Value value);

  detail::Entry entry;

 private:
  std::vector<detail::ir::Value> access(std::size_t memory, std::size_t offset);
};

}  // namespace sublet::test
