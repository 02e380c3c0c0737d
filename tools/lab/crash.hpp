// Where an experiment was when it crashed or called `exit`. The worker leaves addresses, and the watching
// process turns them into lines.
#pragma once

#include <filesystem>

#include "lab/messages.hpp"

namespace sublet::tools {

/// How a worker ends when it has said why already.
inline constexpr int gave_up = 113;

/// Memory that the two processes share. It must be made before the fork.
class CrashRecord {
 public:
  CrashRecord();
  ~CrashRecord();
  CrashRecord(const CrashRecord&) = delete;
  CrashRecord& operator=(const CrashRecord&) = delete;

  /// In the worker: from now on its end is recorded, relative to this result of `dlopen`.
  void watch(void* library) const;
  std::vector<std::uint64_t> frames() const;
  /// A sentence, if the address of a fault tells its cause.
  std::string_view cause() const;

  struct Trace;

 private:
  Trace* trace_;
};

/// What happened, and at which lines. Nothing, if the worker gave up.
std::optional<std::string> describe_death(const Death& death, const std::filesystem::path& library);

}  // namespace sublet::tools
