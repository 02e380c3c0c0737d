#include "inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/detail/inventory.hpp>
#include <sublet/device.hpp>
#include <sublet/library.hpp>
#include <tuple>

#include "lab/compiler.hpp"
#include "text.hpp"

namespace sublet::tools {
namespace {

using detail::Component;

void print_heading(std::string_view heading) { fmt::print("{}\n", styled(Style::strong, heading)); }

/// Later lines of the text are aligned with its first.
void print_row(std::string_view name, std::string_view text) {
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1), name = {}) {
    end = text.find('\n');
    fmt::print("  {:<11}{}\n", name, text.substr(0, end));
  }
}

void print_components(std::span<const Component> components, Component::Kind kind) {
  for (const Component& component : components) {
    if (component.kind != kind) continue;
    print_row(component.name, (component.found ? "" : styled(Style::bad, "missing: ")) + component.detail);
  }
}

std::vector<Device> usable_devices() {
  try {
    return Device::all();
  } catch (const DeviceError&) {
    // The row of the driver that failed says why.
    return {Device::open("cpu")};
  }
}

std::uintmax_t bytes_under(const fs::path& folder) {
  std::uintmax_t total = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, error)) {
    const std::uintmax_t bytes = entry.file_size(error);
    if (!error) total += bytes;
  }
  return total;
}

}  // namespace

void list_devices() {
  print_heading("Devices");
  for (const Device& device : usable_devices()) print_row(device.name(), device.description());
  print_row("check", "the interpreter, which detects races");

  const std::vector<Component> components = detail::find_components();
  print_heading("Drivers");
  print_components(components, Component::Kind::driver);
  print_heading("Compilers");
  print_row("LLVM", SUBLET_LLVM_VERSION ", built in, for the CPU, NVIDIA and AMD");
  print_components(components, Component::Kind::compiler);
  print_heading("Math libraries");
  print_components(components, Component::Kind::math_library);
}

void list_library(const fs::path& file) { fmt::print("{}", Library(file).explain()); }

void show_cache() {
  const auto cache = detail::summarize_cache();
  if (!cache) throw Error("there is no cache, since neither SUBLET_CACHE_DIR nor HOME is set");
  print_heading(cache->folder.string());
  print_row("kernels", fmt::format("{}, {} of at most {}", counted(cache->binaries, "binary", "binaries"),
                                   size_in_words(cache->bytes), size_in_words(cache->capacity)));
  print_row("tuning", counted(detail::summarize_tuning().size(), "record"));
  print_row("lab", size_in_words(bytes_under(header_folder(cache->folder))) + " of precompiled headers");
}

void clear_cache() {
  const auto cache = detail::summarize_cache();
  if (!cache) return;
  detail::clear_cache();
  fs::remove_all(header_folder(cache->folder));
  const std::size_t left = std::min(detail::summarize_cache()->binaries, cache->binaries);
  fmt::print("Removed {}.\n", counted(cache->binaries - left, "binary", "binaries"));
}

void list_records() {
  std::vector<detail::TuningSummary> records = detail::summarize_tuning();
  if (records.empty()) {
    fmt::print("There are no tuning records. Device::tune and lab.tune store them.\n");
    return;
  }
  std::ranges::sort(records, {}, [](const detail::TuningSummary& record) {
    return std::tie(record.device, record.kernel, record.microseconds);
  });
  std::size_t width = 0;
  for (const auto& record : records) width = std::max(width, record.kernel.size());

  for (auto record = records.begin(); record != records.end(); ++record) {
    if (record == records.begin() || record[-1].device != record->device) print_heading(record->device);
    const double gain = record->microseconds > 0 ? record->default_microseconds / record->microseconds : 1;
    fmt::print("  {:<{}}  {:>8}  {:.2f}x the default's speed  {}\n", record->kernel, width,
               in_words(Seconds(record->microseconds / 1e6)), gain, to_string(record->schedule));
  }
}

void export_records(const fs::path& file) {
  fmt::print("Wrote {} to {}.\n", counted(export_tuning(file), "record"), file.string());
}

void import_records(const fs::path& file) {
  fmt::print("Stored {} from {}.\n", counted(import_tuning(file), "record"), file.string());
}

}  // namespace sublet::tools
