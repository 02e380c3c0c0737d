// Printed IR parses back to the same text and the same hash.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <bit>
#include <limits>
#include <set>
#include <sublet/foreign.hpp>
#include <sublet/sublet.hpp>

#include "analysis/validate.hpp"
#include "ir/hash.hpp"
#include "ir/parser.hpp"
#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "jit/lower/lower_views.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "products.hpp"
#include "trace/tracer.hpp"

namespace {

using namespace sublet;
namespace ir = detail::ir;
using detail::Opcode;
using detail::Program;
using enum ir::Level;

detail::Digest hash_of(const ir::Function& function) {
  detail::Hasher hasher;
  ir::add_to(hasher, function);
  return hasher.finish();
}

class RoundTrips {
 public:
  void check(const Program& names, const ir::Function& function, ir::Level level) {
    const std::string text = ir::print(names, function, level);
    INFO(text);
    const ir::Parsed parsed = ir::parse(text);
    CHECK(parsed.level == level);
    CHECK(parsed.kernel->name == names.name);
    ir::verify(parsed.kernel->function, level);
    CHECK(ir::print(*parsed.kernel, parsed.kernel->function, level) == text);
    CHECK((hash_of(parsed.kernel->function) == hash_of(function)));
    for (const ir::Op& op : parsed.kernel->function.ops) seen.insert(op.code);
  }

  /// At each level, on its way to the CPU and to both kinds of GPU.
  void check(const Kernel& kernel) {
    const Program& program = *Program::of(kernel);
    check(program, program.function, traced);
    check(program, lower_views(program, program.function, validate(program, program.function)).function,
          nest);

    const detail::Plan plan(program, {}, Fusion::fused);
    for (const detail::Stage& stage : plan.stages) check(program, stage.function, nest);
    for (const char* name : {"cpu", "sm_90", "gfx942"}) {
      const detail::TargetInfo target = detail::describe_target(name);
      for (const detail::Stage& stage : plan.stages) {
        const detail::Specialization nothing;
        const detail::Setting setting{plan, target, nothing};
        const detail::ScheduleSpace space(setting, specialize(setting, stage.function));
        for (const auto& each : distribute(setting, space.form_of({}).function, space.choose({.items = {2}})))
          check(program, each.function, nest);
      }
      detail::Specialization narrow;
      narrow.narrow = true;
      for (const Schedule& schedule : {Schedule{}, Schedule{.team = 4}}) {
        const detail::Module module = detail::schedule_plan({plan, target, narrow}, schedule);
        for (const detail::Entry& entry : module.entries) check(Program(), entry.function, device);
      }
    }
  }

  /// Also as a launch would schedule it for the matrix units.
  void check_on_units(const Kernel& kernel) {
    check(kernel);
    const detail::Plan plan(*Program::of(kernel), {}, Fusion::fused);
    for (const char* name : {"sm_80", "sm_90"}) {
      const detail::Module module =
          detail::schedule_plan({plan, detail::describe_target(name), test::regular_launch(plan)}, {});
      for (const detail::Entry& entry : module.entries) check(Program(), entry.function, device);
    }
  }

  std::set<Opcode> seen;
};

struct Particle {
  double mass;
  float position[3];
  struct Tag {
    std::int16_t kind, charge;
  } tag;
};

void arithmetic(Val<int> a, In<int> x, Mut<int> y, Mut<float> z) {
  parallel_for(y.size(), [&](Index i) {
    const Val<int> b = x[i];
    y[i] = select((a < b && a != 3) || b <= -a, min(a / b, a % b), max(abs(a - b), ~b << a >> 2)) ^
           ((popcount(b) | countl_zero(b)) & countr_zero(b));
    z[i] = select(a == b, fma(bit_cast<float>(b), z[i], z[i]), sqrt(cast<float>(a * b + 1)));
  });
}

void views(Val<std::int64_t> step, In<float, 2> x, In<int> list, In<Particle> particles, Mut<float> y) {
  const auto scattered = y.through(list);
  parallel_for(list.size(), [&](Index i) {
    scattered[i] = x.transpose()[i][1] + x.reshape(-1).strided(step)[i] + x.tiles(2, 3)(i, 0, 1, 1) +
                   x[0].segments(list)[i][0] + x.get_or({i, i}, 1.0F) +
                   particles.field(&Particle::position)(i, 2) +
                   cast<float>(particles.field(&Particle::tag).field(&Particle::Tag::charge)[i]);
  });
  parallel_for(8, [&](Index i) { when(x.contains(i, i), [&] { unchecked(y)[0] = 1.0F; }); });
}

void control(Val<std::int64_t> n, Mut<std::int64_t> y) {
  require(n > 0, "n is positive");
  parallel_for(y.size(), [&](Index i) {
    Local<std::int64_t> digits(4);
    Var<std::int64_t> rest = i;
    while_loop([&] { return rest > 0; }, [&] { ++rest, digits[rest % 4] = rest, rest /= 10; });
    serial_for(Range(n, 0, -2), [&](Index k) {
      when(k == i, [] { continue_loop(); }).otherwise([&] { print("{} {}\n", k, digits[k]); });
    });
  });
}

void cooperation(In<float> x, Mut<float> y, Mut<std::int64_t> counts) {
  Sum<float> sum;
  MinLoc<float> least;
  parallel_for(x.size(), [&](Index i) {
    sum += x[i];
    least.add(x[i], i);
    atomic_compare_exchange(counts[0], i, i + 1);
  });
  counts[1] = least.index();
  exclusive_scan(x, y);
  const auto blocks = y.chunks(32);
  parallel_groups(4, 32, [&](Group group, Index g) {
    Shared<float> tile(32);
    PerItem<float> own;
    group.each([&](Index t) { own = sum.value(), tile[t] = x[t]; });
    group.each([&](Index t) { blocks(g, t) = tile[31 - t] * own; });
  });
}

void ragged_rows(In<int> offsets, In<float> x, Mut<float> y) {
  const auto rows = x.segments(offsets);
  parallel_for(y.size(), [&](Index i) {
    Sum<float> sum;
    serial_for(rows[i].size(), [&](Index k) { sum += rsqrt(rows(i, k)); });
    y[i] = sum.value();
  });
}

template <class T>
void print_extremes() {
  using Limits = std::numeric_limits<T>;
  for (const T value :
       {Limits::lowest(), Limits::max(), Limits::min(), Limits::denorm_min(), Limits::infinity(),
        T(-Limits::infinity()), Limits::quiet_NaN(), T(-Limits::quiet_NaN()), T(-T(0))})
    print("{}", Val<T>(value));
}

TEST_CASE("kernels that use every row of the schema") {
  RoundTrips trips;
  trips.check(Kernel("arithmetic", arithmetic));
  trips.check(Kernel("views", views));
  trips.check(Kernel("control", control));
  trips.check(Kernel("cooperation", cooperation));
  trips.check(Kernel("ragged_rows", ragged_rows));
  using Pair = std::array<float, 2>;
  const foreign::Codes none(std::initializer_list<foreign::Code>{});
  const foreign::Function<Pair(Pair, bool)> turn("turn", none);
  const foreign::Function<bool(double, int)> test("test", none);
  trips.check(Kernel("foreign", [&](Mut<Pair> y) { y[0] = turn(y[1], test(0.5, 2)); }));
  trips.check_on_units(test::natural_product<half>());
  trips.check_on_units(test::chained_products());

  // Revisions are gone once a kernel is finished, and only algorithms ask for the kind of target.
  KernelBuilder unfinished("unfinished");
  unfinished.mut<float>("y").strided(unfinished.val<std::int64_t>("step"))[0] = 1.0F;
  detail::Tracer& tracer = detail::Tracer::current();
  tracer.b.emit({Opcode::on_gpu, detail::Type::boolean});
  trips.check(tracer.program(), tracer.b.finish(), traced);

  for (std::size_t row = 0; row < std::size(ir::trait::of_opcode); ++row) {
    INFO(std::string(ir::name_of(static_cast<Opcode>(row))));
    CHECK(trips.seen.contains(static_cast<Opcode>(row)));
  }
}

TEST_CASE("the extremes of each type, and NaNs with their bits") {
  RoundTrips().check(Kernel("extremes", [](Mut<double> y) {
    print_extremes<std::int8_t>();
    print_extremes<std::int32_t>();
    print_extremes<std::int64_t>();
    print_extremes<std::uint16_t>();
    print_extremes<std::uint64_t>();
    print_extremes<float>();
    print_extremes<double>();
    y[INT64_MIN] = y[INT64_MAX] * std::bit_cast<double>(0xfff0'0000'0000'0123) + 0.1;
  }));
}

TEST_CASE("every half and every bfloat16") {
  for (const detail::Type type : {detail::Type::f16, detail::Type::bf16}) {
    ir::Builder b;
    ir::Op all{Opcode::print};
    for (std::int64_t bits = 0; bits <= 0xffff; ++bits) all.operands.push_back(b.constant(type, bits));
    b.emit(std::move(all));
    RoundTrips().check(Program(), b.finish(), traced);
  }
}

TEST_CASE("names that could be taken for something else") {
  KernelBuilder builder("a \"quoted\\\" name # with\ntwo lines");
  for (const char* name :
       {"x", "x", "two words", "7", "%0", "a.extent", "true", "inf", "nan", "thread_id", "float", "else",
        "parameter", "parameter0", "buffer1", "argument5", "buffer_size", "größe", "_"}) {
    const auto y = builder.mut<float>(name);
    y[y.size() - 1] = min(builder.val<float>(name), std::numeric_limits<float>::infinity());
  }
  const auto scalar = builder.mut<int, 0>("scalar");
  scalar() = 1;
  const Kernel kernel = builder.finish();
  RoundTrips().check(kernel);
  CHECK(kernel.ir().find("(Mut<float> x, Val<float> parameter1, ") != std::string::npos);
}

TEST_CASE("a malformed function can be printed") {
  ir::Function function;
  function.ops = {{Opcode::extent, detail::Type::i64, {}, std::uint64_t{3} << 32},
                  {Opcode::add, detail::Type::i64, {0, ir::no_value, 0}}};
  function.body.ops = {0, 1};
  CHECK(ir::print(Program(), function, traced) ==
        "kernel \"\"()\n%0: int64 = add parameter3.extent(0), _, parameter3.extent(0)\n");
}

}  // namespace
