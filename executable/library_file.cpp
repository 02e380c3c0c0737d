// A kernel library in words.
#include "executable/library_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace sublet::detail {
namespace {

std::string explain(const LibraryFile& library, const SavedCode& code) {
  std::size_t variants = 0, bytes = 0;
  std::set<std::size_t> images, ptx;
  for (const SavedPlan& plan : code.plans) {
    variants += plan.variants.size();
    for (const SavedVariant& variant : plan.variants) {
      if (variant.image && images.insert(*variant.image).second)
        bytes += library.images[*variant.image].size();
      if (variant.ptx && ptx.insert(*variant.ptx).second) bytes += library.images[*variant.ptx].size();
    }
  }
  std::string text =
      fmt::format("{} variant{}, {} KiB of {}\n", variants, variants == 1 ? "" : "s", (bytes + 1023) / 1024,
                  ptx.empty()      ? "machine code"
                  : images.empty() ? "PTX"
                                   : "machine code and PTX");
  for (const SavedWinner& winner : code.winners)
    text += fmt::format("{:15}tuned on {}: {}\n", "", winner.device, to_string(winner.schedule));
  return text;
}

std::string explain_constants(const SavedKernel& kernel) {
  std::vector<std::string> sets;
  for (const SavedPlan& plan : kernel.code.front().plans) {
    const std::string set = plan.constants ? list_constants(kernel.signature, *plan.constants) : "any others";
    if (!set.empty() && std::ranges::count(sets, set) == 0) sets.push_back(set);
  }
  if (sets.size() == 1 && !kernel.code.front().plans.front().constants) sets = {"any"};
  return fmt::format("{}", fmt::join(sets, "; "));
}

}  // namespace

std::string explain(const LibraryFile& library) {
  std::string text = "targets\n";
  const auto row = [&](std::string_view name, std::string_view words) {
    text += fmt::format("  {:<13}{}", name, words);
  };
  for (const auto& [name, features] : library.targets)
    text +=
        features.empty() ? fmt::format("  {}\n", name) : fmt::format("  {:<13}needs {}\n", name, features);

  for (const SavedKernel& kernel : library.kernels) {
    std::vector<std::string> parameters;
    for (const Parameter& parameter : kernel.signature.parameters)
      parameters.push_back(fmt::format("{} {}", type_name(parameter), parameter.name));
    text += fmt::format("kernel \"{}\"({})\n", kernel.signature.name, fmt::join(parameters, ", "));
    if (kernel.schedule) row("schedule", to_string(*kernel.schedule) + '\n');
    if (const std::string sets = kernel.code.empty() ? "" : explain_constants(kernel); !sets.empty())
      row("constants", sets + '\n');
    for (const std::string& launch : kernel.typical) row("typical", launch + '\n');
    for (std::size_t k = 0; k < kernel.code.size(); ++k)
      row(library.targets[k].name, explain(library, kernel.code[k]));
  }
  return text;
}

std::string list_targets(const LibraryFile& library) {
  std::vector<std::string_view> names;
  for (const SavedTarget& target : library.targets) names.push_back(target.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string list_constants(const Signature& kernel, std::span<const Bits> constants) {
  std::vector<std::string> values;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind != ParameterKind::constant) continue;
    values.push_back(
        fmt::format("{} = {}", parameter.name, to_text(parameter.element.type, constants[values.size()])));
  }
  return fmt::format("{}", fmt::join(values, ", "));
}

}  // namespace sublet::detail
