#include "jit/codegen/ptx_assembly.hpp"

#include <fmt/format.h>

#include "ir/matrix_instructions.hpp"
#include "ir/narrow_floats.hpp"
#include "jit/model/matrix_units.hpp"

namespace sublet::detail::jit {
namespace {

/// "{%2, %3}"
std::string list(std::size_t first, std::size_t count) {
  std::string text;
  for (std::size_t k = first; k < first + count; ++k) text += fmt::format("{}%{}", k == first ? "" : ", ", k);
  return "{" + text + "}";
}

/// "f32.bf16.bf16"
std::string types_of(const ir::Product& product, const MatrixUnit& unit) {
  const auto factor = [&](std::size_t side) { return product.is_unsigned[side] ? "u8" : unit.name; };
  return fmt::format("{}.{}.{}",
                     unit.factor == Type::i8    ? "s32"
                     : unit.factor == Type::f64 ? "f64"
                                                : "f32",
                     factor(0), factor(1));
}

Assembly product_of_subgroup(const ir::Op& op) {
  const ir::Product product = ir::Product::of(op);
  const MatrixUnit& unit = matrix_units()[product.unit];
  const std::size_t left = unit.words_of(0), right = unit.words_of(1),
                    sums = op.operands.size() - left - right;
  const std::string types = types_of(product, unit);
  return {fmt::format("mma.sync.aligned.m{}n{}k{}.row.col.{}.{} {}, {}, {}, {};", unit.extents[0],
                      unit.extents[1], unit.depth, types, types.substr(0, 3), list(0, sums), list(sums, left),
                      list(sums + left, right), list(sums + left + right, sums)),
          std::vector(sums, op.type), op.operands};
}

Assembly wide_product(const ir::Op& op) {
  const ir::Product product = ir::Product::of(op);
  const MatrixUnit& unit = matrix_units()[product.unit];
  const std::size_t sums = product.columns / 2, left = product.is_held ? 4 : 1;
  std::string settings = fmt::format("{:d}", !product.is_fresh);
  // The factors' signs, and then how those in shared memory lie.
  if (unit.factor != Type::i8) settings += ", 1, 1";
  for (std::size_t side = product.is_held ? 1 : 0; is_half(unit.factor) && side < 2; ++side)
    settings += fmt::format(", {:d}", product.is_transposed[side]);
  return {.text = fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{} {}, {}, %{}, {};", product.columns,
                              unit.depth, types_of(product, unit), list(0, sums),
                              product.is_held ? list(sums, left) : fmt::format("%{}", sums), sums + left,
                              settings),
          .results = std::vector(sums, op.type),
          .inputs = op.operands,
          .is_in_place = !product.is_fresh};
}

}  // namespace

std::optional<Assembly> ptx_for(const ir::Function& function, const ir::Op& op) {
  const auto statement = [&](std::string text) { return Assembly{std::move(text), {}, op.operands}; };
  const auto handing_on = [&](std::string text) {
    Assembly assembly{std::move(text), {}, op.operands, true};
    for (const ir::Value value : op.operands) assembly.results.push_back(function[value].type);
    return assembly;
  };
  switch (op.code) {
    using enum Opcode;
    case round_to:
      return Assembly{
          fmt::format("cvt.rn.{}16x2.f32 %0, %2, %1;", op.as<ir::Format>() == ir::Format::half ? "f" : "bf"),
          {op.type},
          op.operands,
          false,
          true};
    case mma: return product_of_subgroup(op);
    case load_matrices:
      return Assembly{fmt::format("ldmatrix.sync.aligned.m8n8.x4{}.shared.b16 {}, [%4];",
                                  op.immediate != 0 ? ".trans" : "", list(0, 4)),
                      std::vector(4, op.type), op.operands};
    case wide_mma: return wide_product(op);
    case wide_fence: return handing_on("wgmma.fence.sync.aligned;");
    case wide_commit: return statement("wgmma.commit_group.sync.aligned;");
    case wide_wait: return handing_on(fmt::format("wgmma.wait_group.sync.aligned {};", op.immediate));
    case copy_async:
      // Only whole chunks can pass the first cache by.
      return statement(fmt::format("cp.async.{}.shared.global [%0], [%1], {}, %2;",
                                   op.immediate == 16 ? "cg" : "ca", op.immediate));
    case copy_commit: return statement("cp.async.commit_group;");
    case copy_wait: return statement(fmt::format("cp.async.wait_group {};", op.immediate));
    case copy_tensor:
      return statement(
          fmt::format("cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
                      "[%2, {}], [%1];",
                      op.repeated().size(), list(3, op.repeated().size())));
    case signal_open: return statement("mbarrier.init.shared::cta.b64 [%0], 1;");
    case signal_expect: return statement("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;");
    case signal_wait:
      return statement(
          "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @!ended bra "
          "again; }");
    case signal_close: return statement("mbarrier.inval.shared::cta.b64 [%0];");
    case async_fence: return statement("fence.proxy.async.shared::cta;");
    default: return std::nullopt;
  }
}

bool needs_sm_90a(const Module& module) {
  return std::ranges::any_of(module.entries, [](const Entry& entry) {
    return entry.function.has(Opcode::wide_mma) || entry.function.has(Opcode::async_fence);
  });
}

}  // namespace sublet::detail::jit
