#include "lab/workbench.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "files.hpp"
#include "lab/picture.hpp"
#include "lab/report.hpp"
#include "text.hpp"

namespace sublet::tools {
namespace {

/// Each version has its own type information, so structs are told apart by name and size.
bool same_type(detail::ElementType a, detail::ElementType b) {
  return a.type == b.type && a.size == b.size &&
         (a.structure == nullptr || std::strcmp(a.structure->name(), b.structure->name()) == 0);
}

}  // namespace

Workbench::Workbench(LabOptions options)
    : options_(std::move(options)),
      device_(options_.device.empty() ? Device::best() : Device::open(options_.device)) {}

void Workbench::conduct(Experiment& version) {
  if (!std::exchange(introduced_, true)) introduce_device();
  buffers_in_use_.clear();
  runs_.clear();
  files_.clear();
  version(*this);
  device_.sync();
}

/// The rate of a copy between two buffers that are too large for the caches, in bytes a second.
double Workbench::measure_bandwidth() const {
  const Kernel fill("lab_fill",
                    [](Mut<float> x) { parallel_for(x.size(), [&](Index i) { x[i] = cast<float>(i); }); });
  const Kernel copy("lab_copy",
                    [](In<float> x, Mut<float> y) { parallel_for(y.size(), [&](Index i) { y[i] = x[i]; }); });
  const std::size_t count = std::size_t{1} << (device_.name() == "cpu" ? 25 : 27);
  Buffer<float> x(count), y(count);
  // Pages that have never been written all map to one page of zeros, which is read at a cache's speed.
  device_.launch(fill, x);

  const detail::Profile profile = detail::profile(device_, copy, list(x, y));
  return static_cast<double>(profile.bytes) / profile.time.count();
}

void Workbench::introduce_device() {
  std::string text = fmt::format("{}: {}", device_.name(), device_.description());
  try {
    if (device_.name() != "check") bandwidth_ = measure_bandwidth();
  } catch (const DeviceError& error) {
    text += fmt::format("; its bandwidth cannot be measured ({})", error.what());
  }
  if (bandwidth_) text += fmt::format("; measured bandwidth {:.1f} GB/s", *bandwidth_ / 1e9);
  fmt::print("{}\n", styled(Style::faint, text));
}

Lab::Kept& Workbench::keep(std::string_view name, detail::ElementType element,
                           std::span<const std::size_t> extents, Maker make) {
  const bool in_use = !buffers_in_use_.emplace(name).second;
  if (const auto found = buffers_.find(name); found != buffers_.end()) {
    const detail::Argument kept = found->second->argument();
    // An experiment may have moved the buffer away.
    const bool intact = kept.part->storage != nullptr;
    if (intact && same_type(kept.element, element) && std::ranges::equal(kept.extents, extents)) {
      return *found->second;
    }
    if (in_use) {
      throw ArgumentError(
          fmt::format("ArgumentError: the buffer \"{}\" is asked for with two types or shapes\n"
                      "Give each buffer a name of its own.",
                      name));
    }
    fmt::print("The buffer \"{}\" has a new type or shape, and starts afresh.\n", name);
    buffers_.erase(found);
  }
  return *buffers_.emplace(name, make()).first->second;
}

std::string Workbench::label_for(const std::string& name) {
  const int use = ++runs_[name];
  return use == 1 ? name : fmt::format("{} #{}", name, use);
}

std::optional<std::string> Workbench::name_of(const detail::Argument& buffer) const {
  if (buffer.part == nullptr) return std::nullopt;
  for (const auto& [name, kept] : buffers_) {
    if (kept->argument().part->storage == buffer.part->storage) return name;
  }
  return std::nullopt;
}

void Workbench::run_list(const Kernel& kernel, detail::Arguments arguments) {
  if (options_.emit) {
    fmt::print("{}\n", detail::listing(device_, kernel, arguments, *options_.emit, options_.target));
  }
  // Scratch copies come first, so a kernel that faults has not touched the buffers.
  const detail::Profile profile = detail::profile(device_, kernel, arguments);
  detail::launch_and_wait(device_, kernel, arguments);

  const auto [entry, is_first] = results_.try_emplace(label_for(kernel.name()));
  auto& [label, result] = *entry;
  print_profile(label, profile, bandwidth_, is_first ? nullptr : &result.profile);
  result.profile = profile;

  for (const auto& [position, parameter] : profile.outputs) {
    const detail::Argument& argument = arguments[position];
    const Elements now(argument);
    const auto [place, is_new] = result.outputs.try_emplace(parameter);
    Snapshot& snapshot = place->second;
    if (!is_new) {
      const bool comparable =
          same_type(snapshot.element, argument.element) && snapshot.bytes.size() == now.bytes().size();
      print_output(name_of(argument).value_or(parameter), now.size(),
                   comparable ? std::optional(now.difference_from(snapshot.bytes)) : std::nullopt);
    }
    snapshot.element = argument.element;
    snapshot.bytes.assign(now.bytes().begin(), now.bytes().end());
  }
}

fs::path Workbench::file_for(std::string name, std::string_view extension) {
  std::ranges::replace(name, '/', '_');
  if (const int use = ++files_[name + std::string(extension)]; use > 1) name += fmt::format("-{}", use);
  return fs::path(options_.file).replace_extension(fmt::format(".{}{}", name, extension));
}

void Workbench::show_sweep(const TuneReport& report) {
  std::cout << report;
  if (report.trials.empty()) return;
  const fs::path file = file_for(report.kernel.name(), ".svg");
  write_file(file, report.svg());
  fmt::print("The chart is in {}\n", file.string());
}

void Workbench::show_argument(const detail::Argument& buffer, std::string_view name) {
  const std::string title = name.empty() ? name_of(buffer).value_or("buffer") : std::string(name);
  const Elements elements(buffer);
  if (elements.size() == 0) {
    fmt::print("{}  has no elements to draw\n", styled(Style::strong, title));
    return;
  }
  const auto [png, values] = buffer.extents.size() == 1
                                 ? draw_line(elements)
                                 : draw_heat_map(elements, buffer.extents[0], buffer.extents[1]);
  const fs::path file = file_for(title, ".png");
  write_file(file, png);

  std::string summary = fmt::format("{}", fmt::join(buffer.extents, " x "));
  if (!values.empty()) summary += fmt::format(", from {:.6g} to {:.6g}", values.low, values.high);
  if (values.not_finite != 0)
    summary += styled(Style::bad, fmt::format(", {} not finite", values.not_finite));
  fmt::print("{}  {}, drawn in {}\n", styled(Style::strong, title), summary, file.string());
}

}  // namespace sublet::tools
