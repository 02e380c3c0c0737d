#include "runtime/timeline.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "runtime/process.hpp"
#include "support/warning.hpp"

namespace sublet::detail {
namespace {

// Each event overwrites this and writes it again, so the file is whole JSON however the process ends.
constexpr std::string_view ending = "\n]}\n";

constinit std::mutex file_mutex;
constinit std::FILE* file = nullptr;

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      result += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result + '"';
}

double microseconds(std::chrono::steady_clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

}  // namespace

bool TimelineSpan::open() {
  const char* setting = std::getenv("SUBLET_TRACE");
  if (setting == nullptr || *setting == '\0') return false;
  std::string path = setting;
  if (const auto at = path.find("%p"); at != std::string::npos) path.replace(at, 2, std::to_string(getpid()));
  file = std::fopen(path.c_str(), "we");
  if (file == nullptr) {
    warn_once("trace", fmt::format("SUBLET_TRACE names \"{}\", which cannot be written", path));
    return false;
  }
  fmt::print(file,
             R"({{"traceEvents":[{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"Sublet"}}}}{})",
             getpid(), ending);
  std::fflush(file);
  return true;
}

void TimelineSpan::begin(std::string_view category, std::string_view name, std::string_view device) {
  fields_ = fmt::format(R"("cat":{},"name":{},"args":{{"device":{})", json_string(category),
                        json_string(name), json_string(device));
  start_ = std::chrono::steady_clock::now();
}

void TimelineSpan::note(std::string_view key, std::string_view text) {
  if (!fields_.empty()) fields_ += fmt::format(R"(,"{}":{})", key, json_string(text));
}

void TimelineSpan::note(std::string_view key, std::size_t number) {
  if (!fields_.empty()) fields_ += fmt::format(R"(,"{}":{})", key, number);
}

void TimelineSpan::end() noexcept {
  if (process_phase == Phase::forked) return;
  quietly([&] {
    const auto duration = std::chrono::steady_clock::now() - start_;
    const std::scoped_lock lock(file_mutex);
    std::fseek(file, -static_cast<long>(ending.size()), SEEK_CUR);
    fmt::print(file, ",\n{{\"ph\":\"X\",\"pid\":{},\"tid\":{},\"ts\":{:.3f},\"dur\":{:.3f},{}}}}}{}",
               getpid(), gettid(), microseconds(start_.time_since_epoch()), microseconds(duration), fields_,
               ending);
    std::fflush(file);
  });
}

}  // namespace sublet::detail
