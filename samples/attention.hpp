// Fused attention, softmax(Q K' / sqrt(width)) V, for each head. The scores never leave the group that makes
// them.
#pragma once

#include <cmath>
#include <numbers>
#include <sublet/tile.hpp>

namespace samples {

using namespace sublet;

/// Each argument has the axes head, position and `Width`. If `causal`, a query sees no key after its own
/// position.
template <int Width, int Queries = 64, int Keys = 128>
void attention(Const<bool> causal, In<bfloat16, 3> q, In<bfloat16, 3> k, In<bfloat16, 3> v,
               Mut<bfloat16, 3> out) {
  const float scale = std::numbers::log2e_v<float> / std::sqrt(float{Width});
  tile::parallel_groups({q.extent(0), ceil_div(q.extent(1), Queries)}, [&](Group, Index head, Index i) {
    const auto queries = tile::load<Queries, Width>(q[head], i, 0);
    tile::Tile<float, Queries, Width> sums;
    tile::Tile<float, Queries, 1> top(-INFINITY), total;

    // The first query sees the fewest keys, and the last the most.
    const auto seen_by = [&](const Index& row) {
      return select(causal, min(i * Queries + row + 1, k.extent(1)), k.extent(1));
    };
    serial_for(ceil_div(seen_by(Queries - 1), Keys), [&](Index j) {
      auto scores = matmul(queries, transpose(tile::load<Keys, Width>(k[head], j, 0)));
      when((j + 1) * Keys > seen_by(0), [&] {
        scores = tile::generate<Queries, Keys>([&](Index row, Index column) {
          return select(j * Keys + column < seen_by(row), scores(row, column), -INFINITY);
        });
      });
      // Weights are taken against the highest score so far, so what is already summed shrinks when that
      // rises.
      const auto highest = max(top, tile::max<1>(scores) * scale);
      const auto weights = exp2(scores * scale - highest);
      const auto shrink = exp2(top - highest);
      total = total * shrink + tile::sum<1>(weights);
      sums = matmul(tile::cast<bfloat16>(weights), tile::load<Keys, Width>(v[head], j, 0), sums * shrink);
      top = highest;
    });
    tile::store(out[head], i, 0, tile::cast<bfloat16>(sums * (1 / total)));
  });
}

}  // namespace samples
