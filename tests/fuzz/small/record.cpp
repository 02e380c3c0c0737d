#include "fuzz/small/record.hpp"

#include <variant>

#include "fuzz/guarded.hpp"

namespace fuzz::small {
namespace {

using namespace sublet;
using Line = Mut<int>;
using AnyView = std::variant<Line, Mut<int, 2>, Mut<Record>, Mut<Record, 2>>;

constexpr int group_size = 4;

template <class T>
Val<bool> compare(Term::Kind kind, const Val<T>& a, const Val<T>& b) {
  switch (kind) {
    case Term::Kind::less: return a < b;
    case Term::Kind::less_equal: return a <= b;
    case Term::Kind::equal: return a == b;
    default: return a != b;
  }
}

template <class T>
Val<T> compute(Term::Kind kind, const Val<T>& a, const Val<T>& b) {
  switch (kind) {
    case Term::Kind::add: return a + b;
    case Term::Kind::sub: return a - b;
    case Term::Kind::mul: return a * b;
    case Term::Kind::div: return a / b;
    case Term::Kind::rem: return a % b;
    case Term::Kind::min: return min(a, b);
    case Term::Kind::max: return max(a, b);
    case Term::Kind::bit_and: return a & b;
    case Term::Kind::bit_or: return a | b;
    case Term::Kind::shl: return a << b;
    default: return a >> b;
  }
}

/// Of a view of records, of an element or of a variable.
template <class Records>
auto member(Records&& records, Root root) {
  switch (root) {
    case Root::head: return std::forward<Records>(records).field(&Record::head);
    case Root::pair_low: return std::forward<Records>(records).field(&Record::pair).field(&Pair::low);
    case Root::pair_high: return std::forward<Records>(records).field(&Record::pair).field(&Pair::high);
    default: return std::forward<Records>(records).field(&Record::overlay).field(&Pair::high);
  }
}

class Recorder {
 public:
  explicit Recorder(KernelBuilder& builder)
      : scalars_{builder.val<Int>("p"), builder.val<Int>("q"), builder.constant<Int>("c")},
        floats_{builder.val<double>("fa"), builder.val<double>("fb"), builder.val<double>("fc")},
        empty_(builder.in<int, 2>("empty")),
        x_(builder.in<Int>("x")),
        lists_{builder.in<int>("list0"), builder.in<int>("list1")},
        y_(builder.mut<int>("y")),
        z_(builder.mut<int>("z")),
        records_(builder.mut<Record>("records")) {}

  void record(const Sketch& sketch) {
    sketch_ = &sketch;
    for (const View& view : sketch.views) views_.push_back(make(view));
    item(sketch.body);
  }

 private:
  Index value(const Term& term) const {
    const auto which = static_cast<std::size_t>(term.number);
    switch (term.kind) {
      case Term::Kind::number: return term.number;
      case Term::Kind::scalar: return scalars_.at(which);
      case Term::Kind::rounded: {
        const Val<double> sum = floats_[0] * floats_[1] + floats_[2];
        return cast<Int>(which == 0 ? floor(sum) : ceil(sum));
      }
      case Term::Kind::empty_extent: return empty_.extent(which);
      case Term::Kind::view_extent:
        return std::visit([](const auto& view) { return view.extent(0); }, views_[which]);
      case Term::Kind::row_length: return x_.reshape(-1, term.number).extent(1);
      case Term::Kind::index: return indices_.at(which);
      case Term::Kind::entry: return x_.get_or(value(term.operands[0]), 0);
      case Term::Kind::select: {
        const Val<bool> holds = condition(term.operands[0]);
        const Index a = value(term.operands[1]);
        return select(holds, a, value(term.operands[2]));
      }
      default:
        const Index a = value(term.operands[0]), b = value(term.operands[1]);
        return with_type(term.type,
                         [&]<class T>(T) { return cast<Int>(compute(term.kind, cast<T>(a), cast<T>(b))); });
    }
  }

  Val<bool> condition(const Term& term) const {
    if (term.kind == Term::Kind::both || term.kind == Term::Kind::either) {
      const Val<bool> a = condition(term.operands[0]), b = condition(term.operands[1]);
      return term.kind == Term::Kind::both ? a && b : a || b;
    }
    const Index a = value(term.operands[0]), b = value(term.operands[1]);
    return with_type(term.type, [&]<class T>(T) { return compare(term.kind, cast<T>(a), cast<T>(b)); });
  }

  Range range(const Span& span) const { return {value(span.begin), value(span.end), value(span.step)}; }

  Line root(Root root) const {
    switch (root) {
      case Root::y: return y_;
      case Root::z: return z_;
      case Root::pairs_low: return records_.field(&Record::pairs).field(&Pair::low).reshape(-1);
      case Root::pairs_high: return records_.field(&Record::pairs).field(&Pair::high).reshape(-1);
      case Root::words: return records_.field(&Record::words).reshape(-1);
      default: return member(records_, root);
    }
  }

  AnyView make(const View& view) const {
    if (view.spelling == View::Spelling::field_first) return derive(root(view.root), view.steps);
    const AnyView records = derive(records_, view.steps);
    if (view.spelling == View::Spelling::whole) return records;
    if (view.rank == 1) return member(std::get<Mut<Record>>(records), view.root);
    return member(std::get<Mut<Record, 2>>(records), view.root);
  }

  In<int> list(const List& list) const {
    return list.through ? lists_.at(list.which).through(lists_.at(*list.through)) : lists_.at(list.which);
  }

  template <class T>
  AnyView derive(const Mut<T, 2>& plane, std::span<const View::Step> steps) const {
    return steps.empty() ? plane : derive(plane.through(list(steps[0].list)), steps.subspan(1));
  }
  template <class T>
  AnyView derive(const Mut<T>& line, std::span<const View::Step> steps) const {
    if (steps.empty()) return line;
    const View::Step& step = steps[0];
    const auto rest = steps.subspan(1);
    switch (step.kind) {
      case View::Step::Kind::slice: return derive(line.slice({range(step.span)}), rest);
      case View::Step::Kind::strided: return derive(line.strided(value(step.span.step)), rest);
      case View::Step::Kind::through: return derive(line.through(list(step.list)), rest);
      case View::Step::Kind::reshape: return derive(line.reshape(-1, value(step.span.step)), rest);
      case View::Step::Kind::chunks: return derive(line.chunks(value(step.span.step)), rest);
      default: return derive(line.segments(list(step.list)), rest);
    }
  }

  template <class T>
  Element<T> element(const Statement& access) const {
    const Index row = value(access.terms[0]);
    if (const auto* line = std::get_if<Mut<T>>(&views_[access.view])) return (*line)[row];
    return std::get<Mut<T, 2>>(views_[access.view])(row, value(access.terms[1]));
  }

  Val<int> read(const Statement& access) const {
    const View& view = sketch_->views[access.view];
    if (view.spelling != View::Spelling::whole) return element<int>(access);
    return member(element<Record>(access), view.root);
  }

  void write(const Statement& access, const Val<int>& number) const {
    const View& view = sketch_->views[access.view];
    if (view.spelling != View::Spelling::whole) return element<int>(access) = number;
    Var<Record> record = element<Record>(access);
    member(record, view.root) = number;
    element<Record>(access) = record;
  }

  void item(const std::vector<Statement>& body) {
    Var<int> sum = indices_.empty() ? Val<int>(0) : cast<int>(indices_.back());
    block(body, sum);
  }

  void block(const std::vector<Statement>& body, Var<int>& sum) {
    for (const Statement& each : body) statement(each, sum);
  }

  void statement(const Statement& statement, Var<int>& sum) {
    const auto body = [&] { block(statement.body, sum); };
    switch (statement.kind) {
      case Statement::Kind::read: {
        const Val<int> number = read(statement);
        sum = 3 * sum + number;
        break;
      }
      case Statement::Kind::write: write(statement, ++sum); break;
      case Statement::Kind::when: when(condition(statement.terms[0]), body); break;
      case Statement::Kind::unless: when(condition(statement.terms[0]), [] {}).otherwise(body); break;
      default: loop(statement, sum);
    }
  }

  void loop(const Statement& loop, Var<int>& sum) {
    const auto body = [&](const auto&... indices) {
      (indices_.push_back(indices), ...);
      const bool has_items = loop.kind == Statement::Kind::items || loop.kind == Statement::Kind::phase;
      has_items ? item(loop.body) : block(loop.body, sum);
      for (std::size_t k = 0; k < loop.axes.size(); ++k) indices_.pop_back();
    };
    const Range first = range(loop.axes[0]);
    switch (loop.kind) {
      case Statement::Kind::serial: return serial_for(first, body);
      case Statement::Kind::brief: {
        Var<int> round;
        return serial_for(first, [&](Index i) {
          when(round++ == Statement::brief_rounds, [] { break_loop(); });
          body(i);
        });
      }
      case Statement::Kind::groups:
        return parallel_groups(first, group_size, [&](Group group, Index g) {
          group_ = &group;
          body(g);
        });
      case Statement::Kind::phase: return group_->each(first, body);
      default:
        if (loop.axes.size() == 1) return parallel_for(first, body);
        return parallel_for({first, range(loop.axes[1])}, body);
    }
  }

  // In the order of `launch`.
  std::array<Index, 3> scalars_;
  std::array<Val<double>, 3> floats_;
  In<int, 2> empty_;
  In<Int> x_;
  std::array<In<int>, 2> lists_;
  Line y_, z_;
  Mut<Record> records_;

  const Sketch* sketch_ = nullptr;
  std::vector<AnyView> views_;
  std::vector<Index> indices_;
  const Group* group_ = nullptr;
};

template <class To, class From>
std::vector<To> same_bytes(const std::vector<From>& from) {
  std::vector<To> to(from.size() * sizeof(From) / sizeof(To));
  if (!to.empty()) std::memcpy(to.data(), from.data(), to.size() * sizeof(To));
  return to;
}

}  // namespace

Kernel record(const Sketch& sketch) {
  KernelBuilder builder("sketch");
  Recorder(builder).record(sketch);
  return builder.finish();
}

Run launch(const Device& device, const Kernel& kernel, const Arguments& arguments) {
  Guarded<Int> x("x", arguments.x);
  Guarded<int> list0("list0", arguments.lists[0]), list1("list1", arguments.lists[1]);
  Guarded<int> y("y", arguments.y), z("z", arguments.z);
  Guarded<Record> records("records", same_bytes<Record>(arguments.records));
  const auto failure = failure_of_launch(device, [&] {
    const auto [p, q, c] = arguments.scalars;
    const auto [fa, fb, fc] = arguments.floats;
    const Buffer<int, 2> empty({arguments.empty_shape[0], arguments.empty_shape[1]});
    device.launch(kernel, p, q, c, fa, fb, fc, empty, x.argument(), list0.argument(), list1.argument(),
                  y.argument(), z.argument(), records.argument());
  });
  if (x.checked() != arguments.x || std::array{list0.checked(), list1.checked()} != arguments.lists)
    throw Mismatch("the kernel wrote to an In");
  const Outputs outputs{
      {"y", y.checked()}, {"z", z.checked()}, {"records", same_bytes<int>(records.checked())}};
  return failure.value_or(Run{.outputs = outputs});
}

}  // namespace fuzz::small
