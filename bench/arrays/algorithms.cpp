// Sorting, filtering and selecting, beside CUB and the standard library.
#include <sublet/algorithm.hpp>

#include "arrays/cases.hpp"

namespace sublet::bench::workloads {
namespace {

Buffer<unsigned> random_words(Long size) {
  Buffer<unsigned> words(size);
  const Kernel kernel("words", [](Mut<unsigned> out) {
    parallel_for(out.size(), [&](Index i) { out[i] = scramble(cast<unsigned>(i), Val<unsigned>(1u)); });
  });
  Device::best().launch(kernel, words);
  return words;
}

unsigned word_at(Long position) { return scramble(static_cast<unsigned>(position), 1u); }

/// Whether the keys ascend, and are those of `random_words` as far as a checksum can tell.
bool is_sorted_words(const Buffer<unsigned>& sorted) {
  const auto keys = sorted.read();
  unsigned difference = 0;
  Long position = 0;
  for (const unsigned key : keys) difference += scramble(key, 7u) - scramble(word_at(position++), 7u);
  return difference == 0 && std::ranges::is_sorted(keys);
}

// Each repetition needs unsorted keys. CUB sorts from one buffer into another, but Sublet and std::sort work
// in place, so their times include a copy of the input.

Body sorted_keys(Peer::Needs peer) {
  return [=](Bench& bench) {
    const Long n = bench.extent(1 << 24);
    const auto keys = random_words(n);
    Buffer<unsigned> sorted(n);
    const Kernel kernel("sort", [](In<unsigned> in, Mut<unsigned> out) {
      parallel_for(out.size(), [&](Index i) { out[i] = in[i]; });
      algorithm::sort(out);
    });
    const auto cub = [&](Loans& loans) {
      return cub_sort(loans.stream(), loans.read(keys), loans.write(sorted), static_cast<int>(n));
    };
    const auto standard = [&](Loans& loans) {
      return standard_sort(loans.read(keys), loans.write(sorted), n);
    };
    bench.measure({.launches = {{kernel, keys, sorted}},
                   .reset = [&] { fill(sorted, 0); },
                   .right = [&] { return is_sorted_words(sorted); },
                   .peer = peer == Peer::Needs::cuda ? Peer{"CUB", cub} : Peer{"std::sort", standard, peer}});
  };
}

void sorted_pairs(Bench& bench) {
  const Long n = bench.extent(1 << 24);
  const auto keys = random_words(n);
  const auto values = noisy<float>(n, 1);
  Buffer<unsigned> sorted(n);
  Buffer<float> moved(n);
  const Kernel kernel("sort_pairs", [](In<unsigned> k, In<float> v, Mut<unsigned> out_k, Mut<float> out_v) {
    parallel_for(out_k.size(), [&](Index i) {
      out_k[i] = k[i];
      out_v[i] = v[i];
    });
    algorithm::sort_by_key(out_k, out_v);
  });
  // Each value is made from the bits of its key.
  const auto belongs = [](unsigned key, float value) { return value == (key >> 8) * 0x1p-23 - 1; };
  const auto cub = [&](Loans& loans) {
    return cub_sort_pairs(loans.stream(), loans.read(keys), loans.read(values), loans.write(sorted),
                          loans.write(moved), static_cast<int>(n));
  };
  bench.measure({.launches = {{kernel, keys, values, sorted, moved}},
                 .reset = poison(moved),
                 .right =
                     [&] {
                       return is_sorted_words(sorted) &&
                              std::ranges::equal(sorted.read(), moved.read(), belongs);
                     },
                 .peer = Peer{"CUB", cub}});
}

void library_filter(In<float> x, Mut<float> out, Mut<int> count) {
  count[0] = cast<int>(algorithm::copy_if(x, out, [](Val<float> v) { return v > 0; }));
}

void natural_filter(In<float> x, Mut<float> out, Mut<int> count) {
  const Index n = x.size();
  Local<int> keep(n), at(n);
  parallel_for(n, [&](Index i) { keep[i] = cast<int>(x[i] > 0); });
  exclusive_scan(keep, at);
  parallel_for(n, [&](Index i) { when(keep[i] != 0, [&] { out[at[i]] = x[i]; }); });
  count[0] = at[n - 1] + keep[n - 1];
}

Body filtered(void (*filter)(In<float>, Mut<float>, Mut<int>)) {
  return [=](Bench& bench) {
    const Long n = bench.extent(1 << 26);
    const auto x = noisy<float>(n, 1);
    Buffer<float> out(n);
    Buffer<int> count(1);
    const auto right = [&] {
      const auto found = out.read();
      auto next = found.begin();
      for (Long i = 0; i < n; ++i) {
        if (const double value = noise(i, 1); value > 0 && *next++ != value) return false;
      }
      return next - found.begin() == count.read()[0];
    };
    const auto cub = [&](Loans& loans) {
      return cub_keep_positive(loans.stream(), loans.read(x), loans.write(out), loans.write(count),
                               static_cast<int>(n));
    };
    bench.measure({.launches = {{Kernel("filter", filter), x, out, count}},
                   .reset = poison(out, count),
                   .right = right,
                   .peer = Peer{"CUB", cub},
                   .limit_us = limit(6 * n)});
  };
}

void top_hundred(Bench& bench) {
  const Long n = bench.extent(1 << 24), k = bench.extent(100);
  const auto x = noisy<float>(n, 1);
  Buffer<float> values(k);
  Buffer<Long> positions(k);
  std::vector<float> expected = x.to_vector();
  std::ranges::partial_sort(expected, expected.begin() + k, std::greater());
  expected.resize(k);
  const Kernel kernel("top",
                      [](In<float> in, Mut<float> best, Mut<Long> at) { algorithm::top_k(in, best, at); });
  const auto is_there = [](float value, Long position) { return value == noise(position, 1); };
  bench.measure({.launches = {{kernel, x, values, positions}},
                 .reset = poison(values),
                 .right =
                     [&] {
                       return values.to_vector() == expected &&
                              std::ranges::equal(expected, positions.read(), is_there);
                     },
                 .limit_us = limit(4 * n)});
}

}  // namespace

void add_algorithms(std::vector<Case>& cases) {
  cases.insert(cases.end(), {{"sort 16M", "algorithms", sorted_keys(Peer::Needs::cuda)},
                             {"sort pairs 16M", "algorithms", sorted_pairs},
                             {"copy_if 64M", "algorithms", filtered(library_filter)},
                             {"filter 64M", "algorithms", filtered(natural_filter)},
                             {"top 100 of 16M", "algorithms", top_hundred},
                             {"cpu sort 16M", "cpu", sorted_keys(Peer::Needs::cpu), When::on_cpu}});
}

}  // namespace sublet::bench::workloads
