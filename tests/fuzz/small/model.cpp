#include "fuzz/small/model.hpp"

#include <algorithm>

#include "fuzz/small/cells.hpp"

namespace fuzz::small {
namespace {

using Kind = Statement::Kind;

constexpr int most_rounds = 20'000;
// The limits of docs/reference.md.
constexpr Wide longest_span = Wide{1} << 40;
constexpr Int largest_extent = Int{1} << 48;

class Model {
 public:
  Model(const Sketch& sketch, Rounding rounding)
      : sketch_(sketch),
        environment_{sketch.arguments, rounding},
        buffers_{sketch.arguments.y, sketch.arguments.z, sketch.arguments.records} {
    truth_.past_limit = std::ranges::max(sketch.arguments.empty_shape) > largest_extent;
    for (const View& view : sketch.views) {
      views_.push_back(cells_of(view, environment_));
      environment_.view_extents.push_back(std::ssize(views_.back().rows));
      truth_.may_fault = truth_.may_fault || views_.back().malformed;
    }
  }

  Truth run(const std::vector<Statement>& body) {
    run_item(body);
    truth_.outputs = {{"y", buffers_[0]}, {"z", buffers_[1]}, {"records", buffers_[2]}};
    return truth_;
  }

 private:
  /// What the items of one parallel loop have done to a cell.
  struct History {
    int first_item = 0;
    bool shared = false, written = false;
  };
  struct ParallelLoop {
    int item = 0;
    std::map<Cell, History> cells;
  };

  Int value(const Term& term) const { return evaluate(term, environment_); }

  void run_item(const std::vector<Statement>& body) {
    if (!loops_.empty()) ++loops_.back().item;
    unsigned sum = environment_.indices.empty() ? 0 : static_cast<unsigned>(environment_.indices.back());
    run_block(body, sum);
  }

  void run_block(const std::vector<Statement>& body, unsigned& sum) {
    for (const Statement& statement : body) {
      if (statement.is_access()) {
        access(statement, sum);
      } else if (statement.axes.empty()) {
        if ((value(statement.terms[0]) != 0) == (statement.kind == Kind::when))
          run_block(statement.body, sum);
      } else if (std::ranges::any_of(statement.axes,
                                     [&](const Span& axis) { return value(axis.step) == 0; })) {
        truth_.faults = true;
      } else {
        if (statement.is_parallel()) loops_.emplace_back();
        run_loop(statement, 0, sum);
        if (statement.is_parallel()) loops_.pop_back();
      }
    }
  }

  void run_loop(const Statement& loop, std::size_t axis, unsigned& sum) {
    if (axis == loop.axes.size()) return loop.is_parallel() ? run_item(loop.body) : run_block(loop.body, sum);
    const Span& span = loop.axes[axis];
    const Wide begin = value(span.begin), end = value(span.end), step = value(span.step);
    const Wide sign = step > 0 ? 1 : -1;
    if (loop.is_parallel() && (end - begin) * sign > longest_span) truth_.past_limit = true;
    int round = 0;
    for (Wide index = begin; index * sign < end * sign && !truth_.too_long; index += step) {
      if (loop.kind == Kind::brief && round++ == Statement::brief_rounds) break;
      truth_.too_long = ++rounds_ > most_rounds;
      environment_.indices.push_back(static_cast<Int>(index));
      run_loop(loop, axis + 1, sum);
      environment_.indices.pop_back();
    }
  }

  void touch(Cell cell, bool writes) {
    for (ParallelLoop& loop : loops_) {
      History& history = loop.cells.try_emplace(cell, History{loop.item}).first->second;
      history.shared = history.shared || history.first_item != loop.item;
      history.written = history.written || writes;
      truth_.races = truth_.races || (history.shared && history.written);
    }
  }

  void access(const Statement& statement, unsigned& sum) {
    const std::vector<Term>& subscripts = statement.terms;
    const auto cell =
        views_[statement.view].at(value(subscripts[0]), subscripts.size() > 1 ? value(subscripts[1]) : 0);
    if (!cell) {
      truth_.faults = true;
      return;
    }
    const bool writes = statement.kind == Kind::write;
    touch(*cell, writes);
    if (writes && sketch_.views[statement.view].spelling == View::Spelling::whole) {
      const std::size_t first = cell->position - cell->position % Arguments::record_words;
      for (std::size_t word = 0; word < Arguments::record_words; ++word)
        touch({cell->buffer, first + word}, writes);
    }
    int& element = buffers_[cell->buffer][cell->position];
    if (writes) {
      element = static_cast<int>(++sum);
    } else {
      sum = 3 * sum + static_cast<unsigned>(element);
    }
  }

  const Sketch& sketch_;
  Environment environment_;
  std::array<std::vector<int>, 3> buffers_;
  std::vector<Cells> views_;
  std::vector<ParallelLoop> loops_;
  int rounds_ = 0;
  Truth truth_;
};

}  // namespace

Truth run_model(const Sketch& sketch, Rounding rounding) { return Model(sketch, rounding).run(sketch.body); }

}  // namespace fuzz::small
