#include "lab/crash.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <regex>
#include <sstream>
#include <system_error>
#include <utility>

#include "files.hpp"
#include "lab/child.hpp"

namespace sublet::tools {

struct CrashRecord::Trace {
  std::uintptr_t base = 0;
  std::size_t count = 0;
  std::array<std::uint64_t, 64> frames{};
  /// What could not be reached, and the stack pointer of the code that tried.
  std::optional<std::uintptr_t> address{};
  std::uintptr_t stack = 0;
};

namespace {

CrashRecord::Trace* watched = nullptr;

void trace_calls() {
  watched->count = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void*) {
        int is_exact = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
        if (is_exact != 0) watched->stack = _Unwind_GetCFA(context);
        // A return address may lie on the line after its call.
        watched->frames[watched->count++] = address - (is_exact != 0 ? 0 : 1) - watched->base;
        return watched->count < watched->frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      nullptr);
}

void install_handlers() {
  // The handler needs a stack of its own when the experiment has used up the thread's.
  static std::array<std::byte, 1 << 17> spare;
  const stack_t stack{.ss_sp = spare.data(), .ss_flags = 0, .ss_size = spare.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND | SA_SIGINFO);
  action.sa_sigaction = [](int number, siginfo_t* info, void*) {
    if (number == SIGSEGV && (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR))
      watched->address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    trace_calls();
    std::raise(number);
  };
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
    sigaction(number, &action, nullptr);
  std::atexit(trace_calls);
}

bool is_users(const std::string& file) {
  const auto has = [&](const char* part) { return file.find(part) != std::string::npos; };
  return !file.starts_with("/usr/include/") && !has("/include/c++/") && !has("/include/sublet/");
}

/// The user's own lines among the frames. Addresses outside the library have none.
std::vector<Place> places_of(const std::vector<std::uint64_t>& frames, const fs::path& library) {
  constexpr std::size_t most_shown = 4;
  if (frames.empty()) return {};
  std::vector<std::string> command{"addr2line", "--inlines", "-e", library};
  for (const std::uint64_t frame : frames) command.push_back(fmt::format("{:#x}", frame));
  const fs::path answer = library.string() + ".lines";
  run_program(command, answer);

  std::vector<Place> places;
  std::istringstream lines(read_file(answer));
  const std::regex form(R"((.+):([1-9][0-9]{0,8})( \(discriminator [0-9]+\))?)");
  for (std::string line; places.size() < most_shown && std::getline(lines, line);) {
    std::smatch parts;
    if (!std::regex_match(line, parts, form) || !is_users(parts[1])) continue;
    const Place place{parts[1], static_cast<std::uint32_t>(std::stoul(parts[2]))};
    if (std::ranges::count(places, place) == 0) places.push_back(place);
  }
  return places;
}

}  // namespace

CrashRecord::CrashRecord() {
  void* memory = mmap(nullptr, sizeof(Trace), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  trace_ = new (memory) Trace;
}

CrashRecord::~CrashRecord() { munmap(trace_, sizeof(Trace)); }

void CrashRecord::watch(void* library) const {
  link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  *trace_ = {.base = map->l_addr};
  if (std::exchange(watched, trace_) == nullptr) install_handlers();
}

std::vector<std::uint64_t> CrashRecord::frames() const {
  const auto count = static_cast<std::ptrdiff_t>(std::min(trace_->count, trace_->frames.size()));
  return {trace_->frames.begin(), trace_->frames.begin() + count};
}

std::string_view CrashRecord::cause() const {
  constexpr std::uintptr_t nearby = 1 << 16;
  if (!trace_->address) return {};
  const auto [low, high] = std::minmax(*trace_->address, trace_->stack);
  if (*trace_->address < nearby) return "It used a null pointer, or an element of an empty vector.";
  if (high - low < nearby) return "The stack is full: look for endless recursion, or a large local array.";
  return {};
}

std::optional<std::string> describe_death(const Death& death, const fs::path& library) {
  const int status = death.status;
  if (WIFEXITED(status) && WEXITSTATUS(status) == gave_up) return std::nullopt;
  std::string text =
      WIFSIGNALED(status)
          ? fmt::format("The experiment crashed: {} (signal {}).", strsignal(WTERMSIG(status)),
                        WTERMSIG(status))
          : fmt::format("The experiment called exit({}). Return from it instead.", WEXITSTATUS(status));
  if (!death.cause.empty()) text += fmt::format(" {}", death.cause);
  try {
    const std::vector<Place> places = places_of(death.frames, library);
    for (const Place& place : places)
      text += fmt::format("\n  {} {}", &place == places.data() ? "at" : "called from", in_words(place));
    if (places.empty() && !death.frames.empty())
      text += "\nIt cannot be traced to a line of yours. If a kernel uses `unchecked`, try --device check.";
  } catch (const std::system_error& error) {
    text += fmt::format("\nIts line is unknown: {}. Install binutils.", error.what());
  }
  return text;
}

}  // namespace sublet::tools
