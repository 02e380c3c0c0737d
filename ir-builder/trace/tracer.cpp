#include "trace/tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <sublet/error.hpp>
#include <utility>

#include "analysis/validate.hpp"
#include "ir/canonicalize.hpp"
#include "ir/foreign.hpp"
#include "ir/hash.hpp"
#include "ir/pass_log.hpp"
#include "ir/verifier.hpp"
#include "ir/views.hpp"
#include "support/floating_environment.hpp"
#include "support/limits.hpp"
#include "trace/revisions.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// The innermost kernel that this thread is building. A plain pointer outlives the destructors of globals.
thread_local Tracer* innermost = nullptr;

std::uint32_t next_id() {
  static std::atomic<std::uint32_t> count;
  return ++count;
}

Digest digest_of(const Program& program, ir::Function function) {
  // The kernels of 0.1.0 had no `Purpose`, and must keep their digests.
  for (ir::Op& op : function.ops) {
    if (op.code == Opcode::variable) op.immediate = 0;
  }
  Hasher hasher;
  hasher.add(program.name).add(program.math).add(program.parameters.size());
  for (const Parameter& parameter : program.parameters) {
    hasher.add(parameter.kind).add(parameter.element.type).add(parameter.element.size).add(parameter.rank);
  }
  ir::add_to(hasher, function);
  add_to(hasher, program.foreign);
  return hasher.finish();
}

}  // namespace

Tracer::Tracer(std::string_view name, const KernelOptions& options)
    : id_(next_id()),
      program_(std::make_shared<Program>()),
      names_(options.names),
      scopes_(1),
      history_{{true, 0}} {
  program_->name = name;
  program_->math = options.math;
  program_->sites.resize(1);
  outer_ = std::exchange(innermost, this);
}

Tracer::~Tracer() { retire(); }

bool Tracer::retire() noexcept {
  Tracer** link = &innermost;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == nullptr) return false;
  *link = outer_;
  return true;
}

Tracer& Tracer::current() {
  if (innermost == nullptr) {
    throw BuildError(
        "BuildError: a traced value or statement is used outside any kernel\n"
        "Use it inside a Kernel's lambda, or before KernelBuilder::finish() on the builder's thread.");
  }
  return *innermost;
}

Handle Tracer::add_parameter(ParameterKind kind, ElementType element, std::size_t rank,
                             std::string_view name) {
  if (innermost != this) {
    fail("a parameter is added to a builder that is not being recorded into",
         "Add it before finish(), and finish the builders made since this one first.");
  }
  const std::size_t index = program_->parameters.size();
  if (index == limit::parameters) {
    fail(fmt::format("it has more than the limit of {} parameters", limit::parameters),
         "Put scalars in a buffer.");
  }
  if (name.empty() && index < names_.size()) name = names_[index];
  const Parameter& parameter = program_->parameters.emplace_back(
      Parameter{name.empty() ? fmt::format("arg{}", index) : std::string(name), kind, element, rank,
                element.structure != nullptr ? element.structure->name() : ""});
  if (!parameter.is_buffer() && element.type == Type::none) return struct_parameter(*this, index);

  ir::Op op{parameter.is_buffer() ? Opcode::buffer : Opcode::parameter, element.type, {}, index};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    op.operands.push_back(b.emit({Opcode::extent, Type::i64, {}, ir::pack(index, axis)}));
  }
  return {id_, 0, b.emit(std::move(op))};
}

std::shared_ptr<const Program> Tracer::finish() {
  if (scopes_.size() != 1 || !retire()) {
    fail("finish() is called twice, on another thread, or inside a loop or a branch",
         "Call it once, at the end.");
  }
  line_ = 0;
  if (interrupted_) {
    fail("an exception left one of its loops or branches half recorded",
         "Build the kernel again from the start.");
  }
  if (names_.size() > program_->parameters.size()) {
    fail(fmt::format("{} names are given for {} parameters", names_.size(), program_->parameters.size()),
         "Give one name for each parameter.");
  }
  const DefaultFloatingEnvironment environment;
  ir::Function traced = b.finish();
  mark_reducers(traced);
  std::optional<ir::Function> original;
  if (has_revisions(traced)) {
    original = canonicalize(choose_form(traced, Form::original));
    traced = choose_form(traced, Form::current);
  }
  validate_sizes(*program_, traced);
  program_->function = canonicalize(traced);
  // They are numbered in the canonical order, and not in the one that the C++ compiler happened to call them.
  ir::move_calls(program_->function.ops, foreign_, program_->foreign);
  if (original) ir::move_calls(original->ops, foreign_, program_->foreign);
  ir::verify(program_->function, ir::Level::traced);
  ir::PassLog(*program_, "build").after("trace", ir::Level::traced, program_->function);
  validate(*program_, program_->function);
  program_->digest = digest_of(*program_, original ? *original : program_->function);
  return program_;
}

std::uint32_t Tracer::number_of(const std::shared_ptr<const ForeignFunction>& function) {
  const auto number = static_cast<std::uint32_t>(std::ranges::find(foreign_, function) - foreign_.begin());
  if (number == foreign_.size()) foreign_.push_back(function);
  return number;
}

void Tracer::mark_reducers(ir::Function& traced) const {
  std::uint32_t pairs = 0;
  for (Value value = 0; value < traced.size(); ++value) {
    if (traced[value].code != Opcode::variable) continue;
    const Declaration& reducer = declarations_.at(value);
    if (!reducer.may_regroup) continue;
    const bool paired = ir::has_index(reducer.reduction);
    ir::Purpose purpose{.reduction = reducer.reduction, .pair = paired ? ++pairs : 0};
    traced.ops[value].immediate = purpose.immediate();
    purpose.is_index = true;
    if (paired) traced.ops[reducer.index_variable].immediate = purpose.immediate();
  }
}

Value Tracer::use(Handle handle) const {
  if (handle.kernel != id_) {
    fail("a value of another kernel is used", "Pass it as a parameter, or compute it again in this kernel.");
  }
  if (const auto& [open, line] = history_[handle.scope]; !open) {
    fail(fmt::format("a value is used outside its scope, the loop or branch at {}", place(line)),
         "Declare a Var before that scope, and assign the value to it.");
  }
  return handle.id;
}

std::vector<Value> Tracer::use(Handles handles) const {
  std::vector<Value> values;
  for (const Handle& each : handles) values.push_back(use(each));
  return values;
}

Handle Tracer::handle(Value value) const {
  if (b.function().size() > limit::operations) {
    fail(fmt::format("it has more than the limit of {} operations", limit::operations),
         "A C++ for loop is unrolled as it is recorded: use serial_for.");
  }
  const bool everywhere = value != ir::no_value && ir::is_leaf((*this)[value].code);
  return {id_, everywhere ? 0 : scopes_.back().id, value};
}

ir::SiteId Tracer::site(Location where, std::string text, std::vector<Type> types) {
  std::vector<Site>& sites = program_->sites;
  Site site =
      where.line() == 0 ? Site{sites[line_].file, sites[line_].line} : Site{where.file_name(), where.line()};
  site.text = std::move(text);
  site.types = std::move(types);
  const Site& last = sites[line_];
  if (last.line != site.line || last.file != site.file || last.text != site.text ||
      last.types != site.types) {
    line_ = static_cast<ir::SiteId>(sites.size());
    sites.push_back(std::move(site));
  }
  return line_;
}

void Tracer::fail(std::string_view problem, std::string_view remedy) const {
  const std::string line = line_ == 0 ? "" : fmt::format("  {}  is the last line recorded\n", place(line_));
  throw BuildError(fmt::format("{}{}\n{}{}", heading("BuildError", *program_), problem, line, remedy));
}

void Tracer::refuse(std::string_view problem, std::string_view lines, std::string_view remedy) const {
  throw BorrowError(fmt::format("{}{}\n{}{}", heading("BorrowError", *program_), problem, lines, remedy));
}

ir::Block Tracer::nest(Scope scope, FunctionRef<void()> body) {
  if (scopes_.size() > limit::nesting) {
    fail(fmt::format("its nesting is deeper than the limit of {} levels", limit::nesting),
         "Join conditions with &&, or use select.");
  }
  scope.id = static_cast<std::uint32_t>(history_.size());
  history_.emplace_back(true, line_);
  scopes_.push_back(std::move(scope));
  b.open();
  const auto leave = [&] {
    history_[scopes_.back().id].first = false;
    scopes_.pop_back();
    return b.close();
  };
  try {
    body();
  } catch (...) {
    interrupted_ = true;
    leave();
    throw;
  }
  return leave();
}

std::optional<std::size_t> Tracer::parallel_below(std::size_t depth) const {
  while (++depth < scopes_.size()) {
    if (scopes_[depth].kind >= ScopeKind::items) return depth;
  }
  return std::nullopt;
}

Tracer::ScopeKind Tracer::innermost_parallel() const {
  ScopeKind kind = ScopeKind::kernel;
  for (const Scope& scope : scopes_) kind = scope.kind >= ScopeKind::items ? scope.kind : kind;
  return kind;
}

Value Tracer::declare(ir::Op op) {
  const Value storage = b.emit(std::move(op));
  declarations_[storage].depth = b.depth();
  if ((*this)[storage].code == Opcode::variable) remember(storage, (*this)[storage].initial(), b.depth());
  return storage;
}

void Tracer::remember(Value variable, Value value, std::size_t depth) {
  Declaration& entry = declaration(variable);
  entry.known = value;
  entry.known_depth = depth;
  entry.known_in = scopes_[depth].id;
}

Value Tracer::get(Value variable) {
  // A parallel loop cannot change an outer variable, so it is read once, ahead of the loop.
  const Declaration& entry = declaration(variable);
  const std::size_t depth = parallel_below(entry.depth).value_or(scopes_.size()) - 1;

  bool certain = history_[entry.known_in].first && entry.known_depth <= depth;
  for (std::size_t k = entry.known_depth + 1; certain && k <= depth; ++k) {
    certain = scopes_[k].kind != ScopeKind::serial;  // A later statement of the loop may assign it.
  }
  if (!certain) remember(variable, b.emit_at(depth, {Opcode::get, b.type(variable), {variable}}), depth);
  return entry.known;
}

void Tracer::set(Value variable, Value value) {
  b.set(variable, value);
  remember(variable, value, b.depth());
}

void Tracer::check_private(Value storage, std::string_view what) {
  const std::optional<std::size_t> loop = parallel_below(declaration(storage).depth);
  if (!loop) return;
  const bool in_item = scopes_[*loop].kind == ScopeKind::items && parallel_below(0) != loop;
  refuse(fmt::format("items would race on a {} that is declared outside their parallel loop", what),
         fmt::format("  {}  declares it\n  {}  every item writes it\n", place((*this)[storage].site),
                     place(line_)),
         in_item ? "Use a reducer such as Sum<T>, declare it inside the loop, or make the loop a serial_for."
                 : "Use a reducer such as Sum<T>, or declare it inside the loop.");
}

Value Tracer::expect(Value condition, Value value, std::string problem, Location where) {
  const ir::SiteId line = site(where, problem);
  if (b.constant_of(condition) == 0) fail(problem, "This is known from host numbers alone: correct them.");
  return b.emit({Opcode::expect, b.type(value), {condition, value}, 0, line});
}

}  // namespace sublet::detail
