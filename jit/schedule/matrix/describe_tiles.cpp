#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "jit/schedule/describe.hpp"
#include "jit/schedule/matrix/tile_plan.hpp"

namespace sublet::detail {
namespace {

std::string fate_of(const TilePlan::Product& product) {
  if (product.unit == nullptr) return "does not use the matrix units: " + product.obstacle;
  const std::string_view name = product.unit->name;
  const std::string_view instruction = !product.unit->is_nvidia() ? ""
                                       : product.is_wide          ? "wgmma, "
                                                                  : "mma.sync, ";
  return fmt::format("runs on the matrix units ({}{})", instruction, name.substr(0, name.find(".v")));
}

}  // namespace

std::vector<std::string> describe_tiles(const Setting& setting, const ir::Function& groups,
                                        const LoopSchedule& schedule) {
  const ir::Function fused = fuse_tiles(setting, groups);
  const Nest nest(setting, fused);
  const TilePlan plan(nest, schedule.stages);
  const auto place = [&](ir::Value value) { return place_of(setting.plan.program.sites[fused[value].site]); };
  std::vector lines{fmt::format("a block has {} x {} subgroups, and {} KiB of shared memory for tiles",
                                plan.layout.subgroups[0], plan.layout.subgroups[1], plan.arena_bytes / 1024)};
  for (const auto& [step, product] : plan.products)
    lines.push_back(fmt::format("the product at {} {}", place(step), fate_of(product)));
  for (const auto& [loop, pipeline] : plan.pipelines) {
    constexpr std::string_view routes[] = {"through registers", "by asynchronous copies",
                                           "by the copy engine"};
    std::set<std::string_view> ways;
    for (const ir::Value tile : pipeline.tiles)
      ways.insert(routes[static_cast<std::size_t>(plan.supplies.at(tile).route)]);
    lines.push_back(fmt::format("the loop at {} fetches its tiles ahead, in {} stages, {}", place(loop),
                                pipeline.stages, fmt::join(ways, " and ")));
  }
  return lines;
}

}  // namespace sublet::detail
