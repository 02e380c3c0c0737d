#include "rajaperf/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace sublet::bench {
namespace {

std::string_view without_group(std::string_view name) { return name.substr(name.find('_') + 1); }

bool is_named(const Benchmark& benchmark, std::string_view name) {
  if (name != "apps") return name == benchmark.name || name == without_group(benchmark.name);
  return std::ranges::count(application_benchmarks(), benchmark.name, &Benchmark::name) > 0;
}

}  // namespace

std::vector<Benchmark> all_benchmarks() {
  std::vector<Benchmark> all = application_benchmarks();
  const auto applications = std::ssize(all);
  for (auto group : {basic_benchmarks, collective_benchmarks, lcals_benchmarks, polybench_benchmarks}) {
    std::ranges::copy(group(), std::back_inserter(all));
  }
  std::ranges::sort(all.begin() + applications, all.end(), {}, &Benchmark::name);
  return all;
}

std::vector<Benchmark> select_benchmarks(std::span<const std::string> names) {
  std::vector<Benchmark> benchmarks = all_benchmarks();
  for (const std::string& name : names) {
    if (std::ranges::any_of(benchmarks, [&](const Benchmark& each) { return is_named(each, name); }))
      continue;
    std::string known;
    for (const Benchmark& each : benchmarks) known += fmt::format("\n  {}", each.name);
    throw std::invalid_argument(
        fmt::format("no kernel is named \"{}\". Give \"apps\", or any of these with or without its group:{}",
                    name, known));
  }
  std::erase_if(benchmarks, [&](const Benchmark& each) {
    return std::ranges::none_of(names, [&](const std::string& name) { return is_named(each, name); });
  });
  return benchmarks;
}

}  // namespace sublet::bench
