// The parts of the suite `arrays`. Its kernels are natural: the loops that one writes first, with no groups,
// no `unchecked` and no schedule. How they are spelled is what is being measured, so do not improve them.
#pragma once

#include "arrays/peers.hpp"
#include "harness/bench.hpp"

namespace sublet::bench::workloads {

using Matrix = In<float, 2>;

/// Products for the matrix units, and attention with tiles.
void add_products(std::vector<Case>& cases);
/// Several spellings of each of a few computations, which should all take the same time.
void add_spellings(std::vector<Case>& cases);
/// Kernels of the same kinds as the others, with awkward sizes and orders.
void add_variations(std::vector<Case>& cases);
/// The statements of `<sublet/algorithm.hpp>`, and a filter that is written out.
void add_algorithms(std::vector<Case>& cases);

// The common kernels, which the variations run at other sizes.

enum class Norm : std::uint8_t { softmax, nested_softmax, layernorm, rmsnorm };

Body normalised_rows(Norm norm, Long rows, Long columns);
Body sums(Along along, Long rows, Long columns);
Body histogram(Long size, int count, std::optional<Peer::Needs> peer);

/// The sum of one line of `noisy({rows, columns}, 1)`.
double line_sum(Along along, Long rows, Long columns, Long line);

}  // namespace sublet::bench::workloads
