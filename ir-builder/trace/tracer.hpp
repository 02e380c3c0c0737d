// The state of one kernel while its body runs.
#pragma once

#include <map>
#include <set>
#include <sublet/detail/trace.hpp>
#include <unordered_map>

#include "ir/builder.hpp"
#include "ir/program.hpp"
#include "ir/reduction.hpp"
#include "trace/bytes.hpp"

namespace sublet::detail {

class Tracer {
 public:
  enum class ScopeKind : std::uint8_t { kernel, branch, serial, items, groups, phase };

  struct Scope {
    ScopeKind kind{};
    std::uint32_t id = 0;
    /// The indices of a phase in its group's own shape; for groups, that shape as ranges.
    std::vector<ir::Value> shape{};
    /// For each reducer that this parallel loop feeds, its accumulator and a line that feeds it.
    std::map<ir::Value, std::pair<ir::Value, ir::SiteId>> fed{};
    /// For each outer reducer that this parallel loop reads, a line that does.
    std::map<ir::Value, ir::SiteId> read{};
    /// The outer reducers that this serial loop feeds, and those that it reads.
    std::set<ir::Value> fed_in_order{}, read_in_order{};
    /// Of a loop: the index and the bounds of each axis.
    std::vector<std::pair<ir::Value, ir::Bounds>> axes{};
  };

  /// What is known of a variable, a reducer or an array.
  struct Declaration {
    std::size_t depth = 0;
    /// A variable's value, where the scope `known_in` at `known_depth` is still open.
    ir::Value known = ir::no_value;
    std::size_t known_depth = 0;
    std::uint32_t known_in = 0;
    Reduction reduction{};
    ir::Value index_variable = ir::no_value;
    /// Whether it is a reducer that no serial loop both feeds and reads, so that nothing sees a running
    /// total.
    bool may_regroup = false;
  };

  /// Makes this the thread's current tracer, until `finish` or its end.
  Tracer(std::string_view name, const KernelOptions& options);
  ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// Throws a `BuildError` if this thread is building no kernel.
  static Tracer& current();

  Handle add_parameter(ParameterKind kind, ElementType element, std::size_t rank, std::string_view name);
  std::shared_ptr<const Program> finish();

  const Program& program() const { return *program_; }
  const ir::Op& operator[](ir::Value value) const { return b.function()[value]; }

  /// Throws unless the handle belongs to this kernel and is still in scope.
  ir::Value use(Handle handle) const;
  std::vector<ir::Value> use(Handles handles) const;
  Handle handle(ir::Value value) const;

  /// Also makes `where` the line that errors name. With no line, the last one stands.
  ir::SiteId site(Location where, std::string text = {}, std::vector<Type> types = {});
  std::string place(ir::SiteId site) const { return place_of(program_->sites[site]); }
  [[noreturn]] void fail(std::string_view problem, std::string_view remedy) const;
  /// A `BorrowError`; `lines` are indented and end in a newline.
  [[noreturn]] void refuse(std::string_view problem, std::string_view lines, std::string_view remedy) const;

  /// Records `body` in a scope of its own.
  ir::Block nest(Scope scope, FunctionRef<void()> body);
  std::span<Scope> scopes() { return scopes_; }
  /// The depth of the outermost parallel loop below `depth`.
  std::optional<std::size_t> parallel_below(std::size_t depth) const;
  /// `kernel` outside all parallel loops.
  ScopeKind innermost_parallel() const;

  // Variables. A read yields the value last stored where that is certain, so analyses see through it.
  ir::Value declare(ir::Op op);
  Declaration& declaration(ir::Value storage) { return declarations_.at(storage); }
  ir::Value get(ir::Value variable);
  void set(ir::Value variable, ir::Value value);
  /// Throws if the storage is declared outside the current parallel loop.
  void check_private(ir::Value storage, std::string_view what);

  /// `value`, with a fault described by `problem` unless `condition` holds.
  ir::Value expect(ir::Value condition, ir::Value value, std::string problem, Location where);
  /// A conversion between any two types.
  ir::Value convert(Type type, ir::Value value);
  /// An arithmetic operation on any types.
  ir::Value compute(ir::Op op);

  /// Its place among the kernel's foreign functions.
  std::uint32_t number_of(const std::shared_ptr<const ForeignFunction>& function);

  ir::Builder b;
  StructTable structs;

 private:
  void remember(ir::Value variable, ir::Value value, std::size_t depth);
  void mark_reducers(ir::Function& traced) const;
  /// Returns whether this thread was building it.
  bool retire() noexcept;

  std::uint32_t id_;
  Tracer* outer_ = nullptr;
  std::shared_ptr<Program> program_;
  std::vector<std::string> names_;
  /// Those that were called, perhaps only by dead code.
  ForeignFunctions foreign_;
  std::vector<Scope> scopes_;
  /// For each scope so far: whether it is open, and its line.
  std::vector<std::pair<bool, ir::SiteId>> history_;
  std::unordered_map<ir::Value, Declaration> declarations_;
  ir::SiteId line_ = 0;
  bool interrupted_ = false;
};

}  // namespace sublet::detail
