#include <fmt/format.h>

#include <sublet/detail/inventory.hpp>
#include <sublet/error.hpp>

#include "engine/tune/records.hpp"
#include "jit/cache/disk.hpp"
#include "jit/codegen/backend.hpp"
#include "jit/codegen/math_library.hpp"
#include "jit/codegen/system.hpp"
#include "runtime/gpu/driver.hpp"

namespace sublet::detail {
namespace {

using Family = TargetInfo::Family;
using Kind = Component::Kind;

/// Each search is the one that a launch makes, so its error is the best account of what is missing.
Component seek(Kind kind, std::string name, FunctionRef<std::string()> search) {
  Component component{kind, std::move(name)};
  try {
    component.detail = search();
    component.found = true;
  } catch (const Error& error) {
    component.detail = error.what();
    for (const std::string_view heading : {"CompileError: ", "DeviceError: "}) {
      if (component.detail.starts_with(heading)) component.detail.erase(0, heading.size());
    }
  }
  return component;
}

Component seek_driver(std::string name, Vendor vendor) {
  return seek(Kind::driver, std::move(name), [&] {
    const Driver::Search search = Driver::start(vendor);
    if (search.driver == nullptr) throw Error(search.why_absent);
    int version = 0;
    (*search.driver)->version(&version);
    return vendor == Vendor::nvidia ? fmt::format("for CUDA {}.{}", version / 1000, version % 1000 / 10)
                                    : fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100);
  });
}

Component seek_compiler(std::string name, Family family) {
  const std::string purpose =
      family == Family::nvidia ? "Compiler::vendor on NVIDIA" : "Compiler::vendor on AMD";
  return seek(Kind::compiler, std::move(name), [&] {
    return jit::vendor_identity({.family = family, .name = purpose, .compiler = Compiler::vendor});
  });
}

Component seek_bitcode(std::string name, Family family) {
  return seek(Kind::math_library, std::move(name), [&] {
    return fmt::format("{} bytes of bitcode", jit::device_library(family, "sin").bytes.size());
  });
}

Component seek_vector_math() {
  return seek(Kind::math_library, "libmvec", []() -> std::string {
    if (jit::SharedLibrary::open("libmvec.so.1")) return "vector math for the CPU";
    throw Error("glibc has no libmvec.so.1 here, so the CPU calls math functions one element at a time");
  });
}

}  // namespace

std::vector<Component> find_components() {
  return {seek_driver("CUDA", Vendor::nvidia),
          seek_driver("HIP", Vendor::amd),
          seek_compiler("NVRTC", Family::nvidia),
          seek_compiler("hiprtc", Family::amd),
          seek_bitcode("libdevice", Family::nvidia),
          seek_bitcode("ocml", Family::amd),
          seek_vector_math()};
}

std::optional<CacheSummary> summarize_cache() {
  const auto folder = cache_folder();
  if (!folder) return std::nullopt;
  CacheSummary summary{.folder = *folder, .capacity = jit::DiskCache::capacity()};
  for (const jit::DiskCache::File& file : jit::DiskCache(*folder).list()) {
    if (file.kind == jit::DiskCache::Kind::binary) ++summary.binaries;
    summary.bytes += file.bytes;
  }
  return summary;
}

void clear_cache() {
  if (const auto folder = cache_folder()) jit::DiskCache(*folder).clear();
}

std::vector<TuningSummary> summarize_tuning() {
  std::vector<TuningSummary> summaries;
  for (const tune::Record& record : tune::list_records()) {
    summaries.push_back(
        {record.name, record.key.device, record.schedule, record.microseconds, record.default_microseconds});
  }
  return summaries;
}

}  // namespace sublet::detail
