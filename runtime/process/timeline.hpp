// SUBLET_TRACE=FILE: what the host did and why, in the JSON format that Perfetto reads.
#pragma once

#include <string_view>
#include <sublet/detail/export.hpp>

namespace sublet::detail {

/// An interval on this thread's track, from construction to destruction. With no trace it does nothing.
class TimelineSpan {
 public:
  TimelineSpan(std::string_view category, std::string_view name, std::string_view device) {
    if (enabled()) begin(category, name, device);
  }
  ~TimelineSpan() {
    if (event_ != nullptr) end();
  }
  TimelineSpan(const TimelineSpan&) = delete;
  TimelineSpan& operator=(const TimelineSpan&) = delete;

  void note(std::string_view key, std::string_view text);
  void note(std::string_view key, std::size_t number);

 private:
  struct Event;

  SUBLET_API static bool enabled() {
    static const bool opened = open();
    return opened;
  }
  static bool open();
  void begin(std::string_view category, std::string_view name, std::string_view device);
  void end() noexcept;

  /// Owned from `begin` to `end`. A plain pointer keeps an idle span free of calls.
  Event* event_ = nullptr;
};

}  // namespace sublet::detail
