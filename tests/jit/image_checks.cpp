#include "tests/jit/image_checks.hpp"

#include <doctest/doctest.h>
#include <elf.h>
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "jit/codegen/system.hpp"
#include "tests/jit/support.hpp"

namespace sublet::test {
namespace {

using namespace detail;

template <class T>
T read_at(const Image& image, std::size_t offset) {
  REQUIRE(offset + sizeof(T) <= image.size());
  T value;
  std::memcpy(&value, image.data() + offset, sizeof value);
  return value;
}

/// The note that HIP reads when it loads a code object.
nlohmann::json metadata_of(const Image& image) {
  constexpr Elf64_Word amdgpu_metadata = 32;
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  CHECK(header.e_machine == EM_AMDGPU);
  CHECK(header.e_type == ET_DYN);
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = read_at<Elf64_Phdr>(image, header.e_phoff + i * header.e_phentsize);
    if (segment.p_type != PT_NOTE) continue;
    const auto note = read_at<Elf64_Nhdr>(image, segment.p_offset);
    if (note.n_type != amdgpu_metadata) continue;
    const std::size_t start = segment.p_offset + sizeof note + (std::size_t{note.n_namesz} + 3) / 4 * 4;
    return nlohmann::json::from_msgpack(as_text(image).substr(start, note.n_descsz));
  }
  return {};
}

std::size_t slots_of(const Entry& entry) { return std::min(entry.slots(), direct_slots); }

/// A compiler may drop shared memory that nothing reads, but must not declare what the launch will supply.
std::size_t most_declared(const Entry& entry) {
  return entry.shared_bytes > static_shared_limit ? 0 : entry.shared_bytes;
}

void check_kernel(const Entry& entry, const nlohmann::json& kernel, unsigned subgroup_width) {
  CHECK(kernel.at(".wavefront_size").get<unsigned>() == subgroup_width);
  CHECK(kernel.at(".max_flat_workgroup_size").get<unsigned>() == entry.threads);
  CHECK(kernel.at(".group_segment_fixed_size").get<std::size_t>() <= most_declared(entry));
  CHECK(!kernel.value(".uses_dynamic_stack", false));

  std::size_t slot = 0;
  for (const nlohmann::json& argument : kernel.value(".args", nlohmann::json::array())) {
    const auto kind = argument.at(".value_kind").get<std::string>();
    if (kind.starts_with("hidden_")) continue;
    CHECK(kind == (slot < entry.memories.size() ? "global_buffer" : "by_value"));
    CHECK(argument.at(".offset").get<std::size_t>() == 8 * slot++);
    CHECK(argument.at(".size").get<std::size_t>() == 8);
  }
  CHECK(slot == slots_of(entry));
}

void check_code_object(const Module& module, const TargetInfo& architecture, const Image& image) {
  const nlohmann::json metadata = metadata_of(image);
  CHECK(metadata.at("amdhsa.target").get<std::string>().ends_with(architecture.name));
  const nlohmann::json& kernels = metadata.at("amdhsa.kernels");
  REQUIRE(kernels.size() == module.entries.size());
  for (const Entry& entry : module.entries) {
    const auto named = [&](const nlohmann::json& kernel) { return kernel.at(".name") == entry.symbol; };
    const auto kernel = std::find_if(kernels.begin(), kernels.end(), named);
    REQUIRE((kernel != kernels.end()));
    check_kernel(entry, *kernel, architecture.subgroup_width);
  }
}

void check_ptx(const Module& module, std::string_view ptx) {
  for (const Entry& entry : module.entries) {
    const std::size_t start = ptx.find(".entry " + entry.symbol + "(");
    REQUIRE(start != ptx.npos);
    const std::string_view head = ptx.substr(start, ptx.find('{', start) - start);
    std::size_t parameters = 0;
    for (std::size_t at = head.find(".param"); at != head.npos;
         at = head.find(".param", at + 1), ++parameters) {
      CHECK(
          head.substr(at).starts_with(parameters < slots_of(entry) ? ".param .u64" : ".param .align 64 .b8"));
    }
    CHECK(parameters == slots_of(entry) + entry.tensors.size());
    CHECK(head.find(fmt::format("ntid {}", entry.threads)) != head.npos);
  }
}

void assemble_if_possible(std::string_view ptx, const TargetInfo& architecture) {
  for (const std::filesystem::path& root : jit::toolkit_roots(architecture.family)) {
    if (!exists(root / "bin/ptxas")) continue;
    const TemporaryFolder folder;
    std::ofstream(folder.path() / "kernel.ptx") << ptx;
    const std::string command = fmt::format(
        "cd '{}' && '{}' -O1 -arch={}{} kernel.ptx", folder.path().string(), (root / "bin/ptxas").string(),
        architecture.name, ptx.find(".target sm_90a") != ptx.npos ? "a" : "");
    CHECK(std::system(command.c_str()) == 0);
    return;
  }
}

}  // namespace

void check_image(const Module& module, const TargetInfo& architecture, const jit::Output& output) {
  if (architecture.family == TargetInfo::Family::amd) {
    return check_code_object(module, architecture, output.image);
  }
  check_ptx(module, output.assembly);
  if (output.is_ptx) return assemble_if_possible(output.assembly, architecture);
  CHECK(read_at<Elf64_Ehdr>(output.image, 0).e_machine == EM_CUDA);
}

int code_object_version(const Image& image) {
  return read_at<Elf64_Ehdr>(image, 0).e_ident[EI_ABIVERSION] + 2;
}

}  // namespace sublet::test
