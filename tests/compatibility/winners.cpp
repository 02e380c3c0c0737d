// Stored winners outlive the release that found them. This is built with today's headers and with the
// release's.
//
//   winners write FILE   tunes each kernel, and exports the winners
//   winners use FILE     imports them, and checks that each is found and used, and that the results are right
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <regex>
#include <sstream>

#include "kernels.hpp"

namespace {

using namespace compatibility;
namespace fs = std::filesystem;

int failures = 0;

void expect(bool holds, const std::string& kernel, std::string_view claim) {
  if (holds) return;
  std::cerr << "kernel \"" << kernel << "\": it is false that " << claim << '\n';
  ++failures;
}

std::string contents_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

/// Two kernels that compute the same thing, for `choose`.
std::vector<Kernel> alternatives() {
  const Kernel sum("sum", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += y[i]; }); });
  const Kernel product("product", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] *= 2; }); });
  return {sum.with({.items = {3}, .unroll = 2}), product};
}

void write(const Device& cpu, const fs::path& file) {
  for (const Case& each : cases()) cpu.tune(each.kernel, each.arguments);
  cpu.choose(alternatives(), Buffer<int>(1000));
  export_tuning(file);
}

/// The records of `file`, as if they had been found on this machine's processor.
fs::path move_to(const Device& cpu, const fs::path& file, const fs::path& folder) {
  // A name of another form would orphan every record that users hold.
  const std::regex device(R"("device": "[\w-]+ \(features [0-9a-f]{16}\) x\d+")");
  cpu.tune({.budget = std::chrono::seconds(0)}, Kernel("probe", [](Mut<int> y) { y[0] = 1; }),
           Buffer<int>(1));
  const fs::path moved = folder / "moved.json";
  export_tuning(moved);
  const std::string own = contents_of(moved);
  std::smatch found;
  expect(std::regex_search(own, found, device), "probe", "processors are named as they were");
  std::ofstream(moved) << std::regex_replace(contents_of(file), device, found.str());
  return moved;
}

void use(const Device& cpu, const fs::path& file, const fs::path& folder) {
  const std::vector<Case> all = cases();
  expect(import_tuning(move_to(cpu, file, folder)) > all.size(), "any", "every record is imported");
  const auto binaries = [&] { return cpu.stats().compiles; };
  int unlike_the_default = 0;
  for (const auto& [kernel, arguments, is_right] : all) {
    cpu.launch(kernel, arguments);
    expect(is_right(), kernel.name(), "its result is right");

    const std::uint64_t before = binaries();
    const TuneReport report = cpu.tune({.budget = std::chrono::seconds(0)}, kernel, arguments);
    expect(report.trials.empty(), kernel.name(), "its winner is found");
    cpu.launch(kernel.with(report.best), arguments);
    expect(binaries() == before, kernel.name(), "a plain launch has compiled the winner");
    cpu.launch(kernel.with({}), arguments);
    unlike_the_default += binaries() != before ? 1 : 0;
  }
  expect(unlike_the_default > 0, "any", "some winner's code differs from the default's");
  expect(cpu.choose(alternatives(), Buffer<int>(1000)).trials.empty(), "sum", "the choice is found");
}

/// The release's `Schedule` has no room for this winner, which must reach a launch all the same.
void use_newer_winner(const Device& cpu, const fs::path& folder) {
  const Kernel kernel("newer", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += 1; }); });
  Buffer<int> y(1000);
  const TuneReport searched =
      cpu.tune({.candidates = {{.items = {3}, .unroll = 2}, {.block = {64}}}}, kernel, y);
  std::ostringstream table;
  table << searched;
  expect(searched.trials.size() == 3 && to_string(searched.trials[1].schedule) == "items 3, unroll 2" &&
             table.str().find("block 64") != std::string::npos &&
             searched.svg().find("block 64") != std::string::npos,
         "newer", "its candidates are tried and shown");

  const fs::path file = folder / "newer.json";
  export_tuning(file);
  const std::string second =
      std::regex_replace(contents_of(file), std::regex(R"("version": 1)"), R"("version": 2)");
  std::ofstream(file) << std::regex_replace(second, std::regex(R"("unroll")"), R"("team": 4, "unroll")");
  import_tuning(file);
  const TuneReport report = cpu.tune(kernel, y);
  table << report;
  expect(table.str().find("team 4") != std::string::npos, "newer", "its report holds the whole winner");
  cpu.launch(report.kernel, y);
  cpu.launch(kernel.with(report.best), y);
  expect(y.to_vector() == std::vector(1000, 2), "newer", "its result is right");
}

}  // namespace

int main(int argc, char** argv) {
  std::string folder = fs::temp_directory_path() / "sublet-winners-XXXXXX";
  if (argc != 3 || mkdtemp(folder.data()) == nullptr) return 2;
  setenv("SUBLET_CACHE_DIR", folder.c_str(), 1);
  try {
    const Device cpu = Device::open("cpu");
    if (std::string_view(argv[1]) == "write") {
      write(cpu, argv[2]);
    } else {
      use(cpu, argv[2], folder);
      use_newer_winner(cpu, folder);
    }
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    ++failures;
  }
  fs::remove_all(folder);
  return failures == 0 ? 0 : 1;
}
