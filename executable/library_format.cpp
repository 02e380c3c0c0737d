// A kernel library as bytes.
#include <algorithm>

#include "executable/layouts_archive.hpp"
#include "executable/library_file.hpp"
#include "support/schedule.hpp"

namespace sublet {

/// The loops are written apart, so that reading never recurses.
template <class Archive>
void serialize(Archive& archive, Schedule& schedule) {
  const auto steps = [&](Schedule& each) {
    auto& [block, items, unroll, layout, fusion, staging, compiler, aliasing, order, team, parts, loops] =
        each;
    archive(block, items, unroll, layout, fusion, staging, compiler, aliasing, order, team, parts);
  };
  steps(schedule);
  cereal::size_type count = schedule.loops.size();
  archive(cereal::make_size_tag(count));
  schedule.loops.resize(count);
  for (Schedule& loop : schedule.loops) steps(loop);
}

namespace detail {

SUBLET_FIELDS(SavedVariant, schedule, image, ptx, is_portable)
SUBLET_FIELDS(SavedPlan, constants, layouts, fusion, executable, variants)
SUBLET_FIELDS(SavedWinner, constants, size_class, device, schedule)
SUBLET_FIELDS(SavedCode, plans, winners)
SUBLET_FIELDS(SavedKernel, signature, schedule, program, typical, code)
SUBLET_FIELDS(SavedTarget, name, features)
SUBLET_FIELDS(LibraryFile, targets, kernels, images)

namespace {

/// Its version rises with those of the executables and the programs inside it.
constexpr FileFormat format{"SubletL\n", "kernel library", 1};

void require(bool holds, const char* part) {
  if (!holds) throw FormatError(std::string("is damaged: it has an impossible ") + part);
}

void check(const Schedule& schedule) try { validate(schedule); } catch (const BuildError&) {
  require(false, "schedule");
}

void check(const Parameter& parameter) {
  const auto [type, size, structure] = parameter.element;
  require(parameter.kind <= ParameterKind::mut && type <= Type::f64, "parameter");
  require(type != Type::none ? size == size_of(type) : size != 0 && parameter.kind != ParameterKind::constant,
          "parameter");
}

void check(const Signature& kernel, const ArgumentLayout& layout) {
  require(layout.parameter < kernel.parameters.size() &&
              layout.rank == kernel.parameters[layout.parameter].rank && layout.rank <= layout.order.size(),
          "layout");
  for (const auto [axis, step] : layout.axes())
    require(axis < layout.rank && step <= ArgumentLayout::Step::any, "layout");
}

void check(const LibraryFile& library, const SavedKernel& kernel) {
  const std::vector<Parameter>& parameters = kernel.signature.parameters;
  for (const Parameter& parameter : parameters) check(parameter);
  if (kernel.schedule) check(*kernel.schedule);
  const auto constants =
      static_cast<std::size_t>(std::ranges::count(parameters, ParameterKind::constant, &Parameter::kind));
  const auto is_image = [&](std::optional<std::size_t> index) {
    return !index || *index < library.images.size();
  };

  require(kernel.code.size() == library.targets.size(), "list of targets");
  for (const auto& [plans, winners] : kernel.code) {
    for (const SavedPlan& plan : plans) {
      require(!plan.constants || plan.constants->size() == constants, "list of constants");
      for (const ArgumentLayout& layout : plan.layouts) check(kernel.signature, layout);
      for (const SavedVariant& variant : plan.variants) {
        check(variant.schedule);
        require((variant.image || variant.ptx) && is_image(variant.image) && is_image(variant.ptx),
                "variant");
      }
    }
    for (const SavedWinner& winner : winners) check(winner.schedule);
  }
}

}  // namespace

Bytes serialize(const LibraryFile& library) { return pack(format, library); }

LibraryFile deserialize_library(std::span<const std::byte> bytes) {
  LibraryFile library;
  unpack(format, bytes, library);
  for (const SavedKernel& kernel : library.kernels) check(library, kernel);
  return library;
}

}  // namespace detail
}  // namespace sublet
