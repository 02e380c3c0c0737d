// The outer level of a kernel: its parallel loops, and the views that they write through.
#include "fuzz/large/generator.hpp"

namespace fuzz::large {
namespace {

Scope with_indices(Scope scope, std::initializer_list<Index> indices) {
  for (const Index& index : indices) scope.indices.push_back(index);
  return scope;
}

}  // namespace

Kernel random_kernel(std::uint64_t seed, Borrows borrows) {
  KernelBuilder builder("random", {.math = Math::strict});
  Generator(seed, borrows, builder).record();
  return builder.finish();
}

Generator::Generator(std::uint64_t seed, Borrows borrows, KernelBuilder& builder)
    : dice_(seed),
      borrows_(borrows),
      mischief_(dice_.percent(45)   ? Mischief::none
                : dice_.percent(40) ? Mischief::race
                : dice_.percent(55) ? Mischief::shift
                                    : Mischief::stray),
      n_(builder.val<std::int64_t>("n")),
      k_(builder.val<std::int64_t>("k")),
      c_(builder.constant<std::int64_t>("c")),
      x_(builder.in<int>("x")),
      list_(builder.in<int>("list")),
      a_(builder.mut<int>("a")),
      b_(builder.mut<int>("b")),
      m_(builder.mut<int, 2>("m")),
      bins_(builder.mut<int>("bins")),
      totals_(builder.mut<int>("totals")) {}

void Generator::record() {
  Scope scope;
  scope.indices.push_back(k_);
  scope.values.push_back(cast<int>(n_));
  scope.sources.push_back(x_);
  for (int left = dice_.between(1, 3); left > 0; --left) step(scope, 1);
}

void Generator::step(Scope& scope, int depth) {
  if (depth > 0 && dice_.percent(20)) {
    serial_for(dice_.percent(50) ? Index(2) : Index(c_), [&](Index round) {
      Scope inner = with_indices(scope, {round});
      for (int left = dice_.between(1, 2); left > 0; --left) step(inner, depth - 1);
    });
    return;
  }
  if (depth > 0 && dice_.percent(10)) {
    when(dice_.percent(50) ? k_ > 0 : (totals_[0] & 3) != 0, [&] {
      Scope inner = scope;
      step(inner, depth - 1);
    });
    return;
  }

  const bool writes_a = dice_.percent(50);
  const Mut<int> line = lend(writes_a ? a_ : b_);
  reducing(scope, [&](Scope inner) {
    inner.sources.push_back(writes_a ? b_ : a_);
    if (dice_.percent(25)) add_atomic(inner);
    switch (dice_.between(0, 9)) {
      case 0: return row_loop(inner, plane_view(line));
      case 1:
      case 2: return plane_loop(inner, plane_view(line));
      case 3: return box_loop(inner, line.reshape(-1, 2, 4));
      case 4:
      case 5: return group_loop(inner, line);
      default: return line_loop(inner, line_view(line));
    }
  });
}

/// Runs `loop`, perhaps with a reducer to feed. Its result goes to `totals` and to the later loops.
void Generator::reducing(Scope& scope, const std::function<void(const Scope&)>& loop) {
  Scope inner = scope;
  const auto finish = [&](const auto& feed, const auto& result) {
    inner.sinks.emplace_back(feed);
    loop(inner);
    scope.values.push_back(result());
    totals_[dice_.between(0, 3)] += scope.values.back();
  };
  const int kind = dice_.between(0, 6);
  if (kind == 0) {
    Sum<int> sum;
    finish([&](const Val<int>& x) { sum += x; }, [&] { return sum.value(); });
  } else if (kind == 1) {
    Max<int> greatest;
    finish([&](const Val<int>& x) { greatest.add(x); }, [&] { return greatest.value(); });
  } else if (kind == 2) {
    MinLoc<int> least;
    finish([&](const Val<int>& x) { least.add(x >> 4, x & 15); },
           [&] { return least.value() + cast<int>(least.index()); });
  } else {
    loop(inner);
  }
}

/// A loop has one kind of atomic: each commutes with itself, but not with the others.
void Generator::add_atomic(Scope& scope) {
  scope.sinks.emplace_back([this, kind = dice_.between(0, 3)](const Val<int>& x) {
    const Index bin = cast<std::uint32_t>(x) % bins_.size();
    switch (kind) {
      case 0: atomic_add(bins_[bin], x); break;
      case 1: atomic_min(bins_[bin], x); break;
      case 2: atomic_xor(bins_[bin], x); break;
      default: atomic_or(bins_[bin], x); break;
    }
  });
}

/// At least 4n + 16 elements.
Mut<int> Generator::line_view(const Mut<int>& line) {
  switch (dice_.between(0, 7)) {
    case 0: return line.slice(k_, line.size());
    case 1: return line.strided(2);
    case 2: return line.slice(1, -2).strided(-1);
    case 3: return line.through(list_);
    case 4: return line.reshape(-1, 2).transpose()[1];
    default: return line;
  }
}

Mut<int, 2> Generator::plane_view(const Mut<int>& line) {
  const Mut<int, 2> m = lend(m_);
  switch (dice_.between(0, 5)) {
    case 0: return m.transpose();
    case 1: return m.slice({Range(1, m.extent(0)), Range(0, m.extent(1), 2)});
    case 2: return line.chunks(4);
    case 3: return line.reshape(8, -1);
    default: return m;
  }
}

/// Within 0 to n.
Range Generator::line_range() {
  switch (dice_.between(0, 7)) {
    case 0: return {1, n_};
    case 1: return {k_, n_, 2};
    case 2: return {n_ - 1, -1, -1};
    case 3: return {0, n_, c_};
    case 4: return {n_ - 1, -1, dice_.percent(50) ? -c_ : -1 - k_};
    default: return n_;
  }
}

void Generator::line_loop(const Scope& scope, const Mut<int>& line) {
  const int factor = dice_.pick<int>({1, 1, 1, 2, 3, -1});
  const Index base = factor < 0 ? n_ : dice_.percent(50) ? k_ : Index(dice_.between(0, 3));
  parallel_for(line_range(), [&](Index i) {
    Scope inner = with_indices(scope, {i});
    inner.element = [&](const Scope& at) {
      // A factor leaves gaps, which the item may use as well.
      const int gap = factor > 1 ? dice_.between(0, factor - 1) : 0;
      return line[disturbed(at, factor * i + base + gap, line.size())];
    };
    inner.values.push_back(x_[i + dice_.between(0, 3)]);
    // The far end lies past every write, which takes the extents to see.
    if (dice_.percent(15)) inner.values.push_back(line[line.size() - 1]);
    item(inner);
  });
}

void Generator::row_loop(const Scope& scope, const Mut<int, 2>& plane) {
  parallel_for(plane.extent(0) - 1, [&](Index i) {
    Scope inner = with_indices(scope, {i});
    inner.element = [&](const Scope& at) {
      const Index row = disturbed(at, i, plane.extent(0));
      return plane(row, cast<std::uint32_t>(dice_.pick(at.indices)) % plane.extent(1));
    };
    item(inner);
  });
}

void Generator::plane_loop(const Scope& scope, const Mut<int, 2>& plane) {
  const Range columns(0, plane.extent(1) - 1, dice_.between(1, 2));
  parallel_for({plane.extent(0) - 1, columns}, [&](Index i, Index j) {
    Scope inner = with_indices(scope, {i, j});
    inner.element = [&](const Scope& at) {
      if (dice_.percent(50)) return plane(i, disturbed(at, j, plane.extent(1)));
      return plane(disturbed(at, i, plane.extent(0)), j);
    };
    item(inner);
  });
}

void Generator::box_loop(const Scope& scope, const Mut<int, 3>& box) {
  parallel_for({3, box.extent(0), 2}, [&](Index k, Index i, Index j) {
    Scope inner = with_indices(scope, {i, j, k});
    inner.element = [&](const Scope& at) { return box(i, j, disturbed(at, k, 4)); };
    item(inner);
  });
}

void Generator::group_loop(const Scope& scope, const Mut<int>& line) {
  const int size = dice_.pick<int>({3, 8, 32, 40});
  // One more than the items, so that a neighbour's element is always there.
  const Mut<int, 2> blocks = line.chunks(size + 1);
  const Index groups = max(min(line.size() / (size + 1), 6) - 1, 1);
  parallel_groups(groups, size, [&](Group group, Index g) {
    const Shared<int> first(size + 1), second(size + 1);
    PerItem<int> carried;
    const auto phase = [&](const Scope& outer, const Mut<int>& target, const In<int>& source) {
      group.each([&](Index t) {
        Scope inner = with_indices(outer, {t});
        inner.sources.push_back(source);
        inner.values.push_back(carried);
        inner.element = [&](const Scope& at) { return target[disturbed(at, t, size)]; };
        item(inner);
        carried += source[size - 1 - t];
      });
    };

    Scope outer = with_indices(scope, {g});
    phase(outer, lend(first), second);
    serial_for(dice_.between(0, 2), [&](Index round) {
      const Scope repeated = with_indices(outer, {round});
      phase(repeated, lend(second), first);
      group.each(size / 2, [&](Index t) { first[2 * t] ^= second[t]; });
    });
    if (dice_.percent(50)) {
      Sum<int> sum;
      group.each(size + 1, [&](Index t) { sum += first[t]; });
      outer.values.push_back(sum.value());
    }
    group.each([&](Index t) {
      Scope inner = with_indices(outer, {t});
      inner.element = [&](const Scope& at) {
        if (dice_.percent(50)) return blocks(g, disturbed(at, t, size));
        return blocks(disturbed(at, g, groups), t);
      };
      const Val<int> value = carried + first[t] + outer.values.back();
      inner.element(inner) += value;
      store(inner);
    });
  });
}

}  // namespace fuzz::large
