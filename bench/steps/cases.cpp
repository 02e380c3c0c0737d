// The suite `steps`: work in which launching, waiting and small copies cost more than the kernels.
#include <array>

#include "applications/cases.hpp"
#include "harness/bench.hpp"
#include "steps/twins.hpp"

namespace sublet::bench::workloads {
namespace {

void chain(Bench& bench) {
  const int size = bench.small() ? 1000 : 1 << 24;
  const Buffer<float> x = noisy<float>(size, 1);
  Buffer<float> a(size), b(size);
  std::vector<Launch> launches;
  for (int k = 0; k < chain_length; ++k) {
    const Kernel step("step" + std::to_string(k), [k](In<float> in, Mut<float> out) {
      parallel_for(out.size(), [&](Index i) { out[i] = chain_step<Val<float>>(k, in[i]); });
    });
    launches.emplace_back(step, k == 0 ? x : k % 2 == 1 ? a : b, k % 2 == 1 ? b : a);
  }
  const auto is_after = [&](const Buffer<float>& found, int steps) {
    return bench.matches(found, 1e-4, [&](Long i) {
      double v = noise(i, 1);
      for (int k = 0; k < steps; ++k) v = chain_step(k, v);
      return v;
    });
  };
  const auto twin = [&](Loans& loans) {
    return chain_twin(loans.stream(), size, loans.read(x), loans.write(a), loans.write(b));
  };
  bench.measure({.launches = launches,
                 .reset = poison(a, b),
                 .right = [&] { return is_after(a, chain_length - 1) && is_after(b, chain_length); },
                 .peer = Peer{"CUDA, one kernel", twin},
                 .limit_us = limit(Long{12} * size),
                 .is_recorded = true});
}

void independent_parts(Bench& bench) {
  const int parts = bench.small() ? 5 : 78, size = bench.small() ? 100 : 10'000;
  const Buffer<double> x = noisy<double>(parts * size, 2);
  Buffer<double> y(parts * size);
  const Kernel shift("shift", [](Val<double> a, In<double> in, Mut<double> out) {
    parallel_for(out.size(), [&](Index i) { out[i] = 0.5 * in[i] + a; });
  });
  std::vector<Launch> launches;
  for (int k = 0; k < parts; ++k)
    launches.emplace_back(shift, k, x.slice(k * size, (k + 1) * size), y.slice(k * size, (k + 1) * size));
  const auto twin = [&](Issue issue) {
    return [&, issue](Loans& loans) {
      return parts_twin(loans.stream(), issue, parts, size, loans.read(x), loans.write(y));
    };
  };
  const auto expected = [&](Long i) {
    const Long part = i / size;
    return 0.5 * noise(i, 2) + static_cast<double>(part);
  };
  bench.measure({.launches = launches,
                 .reset = poison(y),
                 .right = [&] { return bench.matches(y, 1e-12, expected); },
                 .peer = Peer{"CUDA, one kernel", twin(Issue::one_kernel)},
                 .other_peers = {{"CUDA, a graph", twin(Issue::graph)}},
                 .is_recorded = true});
}

/// The cells of a cube, with one layer of ghosts around it, that the neighbour in one direction needs.
std::vector<int> boundary(int side, std::array<int, 3> direction) {
  const auto first = [&](int axis) { return direction.at(axis) > 0 ? side : 1; };
  const auto last = [&](int axis) { return direction.at(axis) < 0 ? 1 : side; };
  std::vector<int> cells;
  for (int z = first(0); z <= last(0); ++z) {
    for (int y = first(1); y <= last(1); ++y) {
      for (int x = first(2); x <= last(2); ++x) cells.push_back((z * (side + 2) + y) * (side + 2) + x);
    }
  }
  return cells;
}

void halos(Bench& bench) {
  constexpr int field_count = 3;
  const int side = bench.small() ? 4 : 100;
  std::vector<Buffer<double>> fields, messages;
  for (int f = 0; f < field_count; ++f)
    fields.push_back(noisy<double>((side + 2) * (side + 2) * (side + 2), f));
  const Kernel pack("pack", [](In<int> list, In<double> from, Mut<double> to) {
    parallel_for(to.size(), [&](Index i) { to[i] = from[list[i]]; });
  });

  // The host looks at the last element of each field in each message.
  std::vector<Buffer<int>> lists;
  std::vector<Launch> launches;
  std::vector<double> expected, seen;
  for (int code = 0; code < 27; ++code) {
    if (code == 13) continue;
    const std::vector<int> cells = boundary(side, {code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1});
    const Buffer<int>& list = lists.emplace_back(cells);
    Buffer<double>& message = messages.emplace_back(field_count * cells.size());
    for (int f = 0; f < field_count; ++f) {
      launches.emplace_back(pack, list, fields[f], message.slice(f * cells.size(), (f + 1) * cells.size()));
      expected.push_back(noise(cells.back(), f));
    }
  }
  const Receiver receive = [&](int message, const double* data) {
    for (int f = 0; f < field_count; ++f)
      seen[message * field_count + f] = data[(f + 1) * lists[message].size() - 1];
  };
  const auto read_all = [&] {
    for (int k = 0; k < std::ssize(messages); ++k) receive(k, messages[k].read().data());
  };
  const auto twin = [&](Issue issue) {
    return [&, issue](Loans& loans) {
      std::vector<Pack> packs;
      for (int k = 0; k < std::ssize(lists); ++k) {
        const int size = static_cast<int>(lists[k].size());
        for (int f = 0; f < field_count; ++f)
          packs.push_back({loans.read(fields[f]), loans.read(lists[k]), size, k, f * size});
      }
      return halos_twin(loans.stream(), issue, packs, receive);
    };
  };
  bench.measure({.launches = launches,
                 .reset = [&] { seen.assign(expected.size(), 0); },
                 .right = [&] { return seen == expected; },
                 .peer = Peer{"CUDA, one kernel", twin(Issue::one_kernel)},
                 .other_peers = {{"CUDA, a graph", twin(Issue::graph)}, {"CUDA", twin(Issue::launches)}},
                 .checked_repetitions = bench.small() ? 2 : 10,
                 .is_recorded = true,
                 .on_host = read_all});
}

void sum_on_host(Bench& bench) {
  const int size = bench.small() ? 100 : 1 << 15;
  const Buffer<double> x = noisy<double>(size, 3);
  Buffer<double, 0> total;
  const Kernel sum("sum", [](In<double> in, Mut<double, 0> out) {
    Sum<double> terms;
    parallel_for(in.size(), [&](Index i) { terms += in[i]; });
    out() = terms.value();
  });
  double expected = 0, seen = 0;
  for (int i = 0; i < size; ++i) expected += noise(i, 3);
  bench.measure(
      {.launches = {{sum, x, total}},
       .reset = [&] { seen = 0; },
       .right = [&] { return seen == expected; },
       .peer =
           Peer{"CUDA", [&](Loans& loans) { return sum_twin(loans.stream(), size, loans.read(x), &seen); }},
       .checked_repetitions = bench.small() ? 2 : 40,
       .on_host = [&] { seen = total.read()(); }});
}

}  // namespace

Suite steps() {
  return {{{"cg 32^3", "solvers", conjugate_gradients(32)},
           {"hydro 128^2, recorded", "solvers", recorded_hydrodynamics(128)},
           {"ten steps on 16M", "graphs", chain},
           {"78 independent steps", "graphs", independent_parts},
           {"26 halos of 3 fields", "transfers", halos},
           {"a sum on the host", "transfers", sum_on_host}}};
}

}  // namespace sublet::bench::workloads
