#include "harness/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "harness/report.hpp"
#include "harness/suite.hpp"

namespace sublet::bench {
namespace workloads {
namespace {

struct Options {
  Settings settings;
  std::vector<std::string> only;
  std::optional<std::string> csv, python;
};

// A whole name or group selects any case. Part of a name selects only among those that would run anyway.
std::vector<Case> select(const Suite& suite, const Options& options) {
  const When here = device_name() == "cpu" ? When::on_cpu : When::on_gpu;
  const auto usual = [&](const Case& c) {
    return c.when == here || (options.settings.small && c.when != When::never);
  };
  const auto selects = [&](const std::string& text, const Case& c) {
    return text == c.name || text == c.group || (usual(c) && c.name.find(text) != std::string::npos);
  };
  for (const std::string& text : options.only) {
    if (std::ranges::none_of(suite.cases, [&](const Case& c) { return selects(text, c); }))
      throw std::runtime_error(fmt::format("\"{}\" names no group, and no case for this device", text));
  }
  std::vector<Case> cases;
  for (const Case& c : suite.cases) {
    const auto asks = [&](const std::string& text) { return selects(text, c); };
    if (options.only.empty() ? usual(c) : std::ranges::any_of(options.only, asks)) cases.push_back(c);
  }
  if (cases.empty()) throw std::runtime_error("this suite's sizes are for a GPU; --small checks it anywhere");
  return cases;
}

/// The second and third fields of each line, by the first.
using Rows = std::multimap<std::string, std::pair<std::string, std::string>>;

Rows parse(std::string_view csv) {
  Rows rows;
  std::istringstream lines{std::string(csv)};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::array<std::string, 3> field;
    for (std::string& each : field) std::getline(fields, each, ',');
    rows.emplace(field[0], std::pair(field[1], field[2]));
  }
  return rows;
}

std::optional<double> figure(const std::string& field) {
  return field.empty() ? std::nullopt : std::optional(std::stod(field));
}

struct Output {
  std::string text;
  bool succeeded = false;
};

Output output_of(std::vector<std::string> command) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  Output output;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(ends[0], block.data(), block.size())) > 0;)
    output.text.append(block.data(), size);
  close(ends[0]);
  int status = 0;
  output.succeeded = error == 0 && waitpid(child, &status, 0) == child && status == 0;
  return output;
}

// The script runs first and alone, so that it shares the device with nothing.
Rows time_python_peers(const std::string& python, const Suite& suite, const std::vector<Case>& cases) {
  std::vector<std::string> command{python, "-c", std::string(suite.script), device_name()};
  for (const Case& c : cases) command.push_back(c.name);
  const Output output = output_of(std::move(command));
  if (!output.succeeded) std::cerr << "sublet-bench: " << python << " failed, so some peers are missing\n";
  return parse(output.text);
}

void run(const Suite& suite, const Options& options) {
  const std::vector<Case> cases = select(suite, options);
  Report report(options.settings, options.csv);
  const Rows reference = parse(suite.reference);
  const Rows peers = options.python ? time_python_peers(*options.python, suite, cases) : Rows();
  const bool h200_figures_apply = device_name() != "cpu" && !options.settings.small;

  int wrong = 0;
  for (const Case& c : cases) {
    Result result = measure(c, options.settings);
    for (auto [row, end] = peers.equal_range(c.name); row != end; ++row)
      result.peers.push_back({row->second.first, std::stod(row->second.second)});
    if (!h200_figures_apply) {
      result.limit_us.reset();
    } else if (const auto row = reference.find(c.name); row != reference.end()) {
      result.best_known_us = figure(row->second.first);
      result.limit_us = figure(row->second.second);
    }
    report.add(c.name, result);
    if (!result.failures.empty()) ++wrong;
  }
  report.finish();
  if (wrong > 0) throw std::runtime_error(fmt::format("{} of {} cases failed", wrong, cases.size()));
}

void add_command(CLI::App& app, const std::string& name, const std::string& description, const Suite& suite) {
  std::vector<std::string> groups;
  for (const Case& c : suite.cases) {
    if (std::ranges::find(groups, c.group) == groups.end()) groups.push_back(c.group);
  }
  const auto options = std::make_shared<Options>();
  Settings& settings = options->settings;
  CLI::App* command = app.add_subcommand(name, description);
  command->add_option("--only", options->only,
                      fmt::format("Parts of names, or groups: {}", fmt::join(groups, ", ")));
  auto* small = command->add_flag("--small", settings.small, "Check tiny sizes, and time nothing");
  auto* tune = command->add_option("--tune", settings.tuning_seconds, "Also tune each case, for so long");
  tune->type_name("SECONDS")->check(CLI::PositiveNumber);
  command->add_option("--trials", settings.trials_file, "Append every trial of the tuner to this file")
      ->type_name("FILE")
      ->needs(tune);
  command->add_option("--csv", options->csv, "Also write the results to this file")->type_name("FILE");
  if (!suite.script.empty()) {
    command
        ->add_option("--python", options->python,
                     "A Python for more peers: with PyTorch for a GPU, or Halide and NumPy for the CPU")
        ->type_name("PATH")
        ->excludes(small);
  }
  command->callback([suite, options] { run(suite, *options); });
}

}  // namespace
}  // namespace workloads

void add_workload_commands(CLI::App& app) {
  workloads::add_command(app, "arrays", "Check and time natural array kernels, beside libraries",
                         workloads::arrays());
  workloads::add_command(app, "applications", "Check and time small applications, beside CUDA twins",
                         workloads::applications());
  workloads::add_command(app, "layouts", "Check and time kernels on strided arguments, beside dense ones",
                         workloads::layouts());
  workloads::add_command(app, "steps", "Check and time recorded steps, device loops and small transfers",
                         workloads::steps());
}

}  // namespace sublet::bench
