#include "jit/schedule/matrix/pipeline.hpp"

namespace sublet::detail {

using ir::Imm;
using ir::Value;
using Route = Supply::Route;

namespace {

void publish_stores(TileCode& code) {
  if (has_tensor_copies(code.target)) code.b.statement(Opcode::async_fence);
}

}  // namespace

void publish_factors(TileCode& code, std::int64_t later_batches) {
  if (has_async_copies(code.target))
    code.b.emit({Opcode::copy_wait, Type::none, {}, static_cast<Bits>(later_batches)});
  publish_stores(code);
}

PipelineWriter::PipelineWriter(TileCode& code, const TilePlan& plan, Value loop,
                               const std::vector<Value>& map)
    : code_(code),
      b(code.b),
      pipeline_(plan.pipelines.at(loop)),
      loop_(plan.all.nest[loop]),
      outside_(b, plan.all.nest, map, loop),
      begin_(map[loop_.begin()]),
      step_(map[loop_.step()]),
      rounds_(b.any_trip_count(begin_, map[loop_.end()], step_)),
      done_(b.variable(b.index(0))),
      stage_(b.variable(code.word(0))),
      lap_(b.variable(code.word(0))) {
  for (const Value tile : pipeline_.tiles)
    fetchers_.emplace_back(code, plan.all, plan.supplies.at(tile), plan.homes.at(tile), outside_);
}

bool PipelineWriter::uses(Route route) const {
  return std::ranges::any_of(fetchers_, [&](const Fetcher& each) { return each.supply.route == route; });
}

SharedTile PipelineWriter::in_stage(const Fetcher& fetcher, Value stage) {
  return {fetcher.home, b.add(b.mul(stage, Imm{fetcher.home.bytes()}), Imm{fetcher.home.start})};
}

Value PipelineWriter::stage_after(Value stage, std::int64_t distance) {
  const Value wraps = b.le(code_.word(pipeline_.stages - distance), stage);
  return b.select(wraps, b.add(stage, Imm{distance - pipeline_.stages}), b.add(stage, Imm{distance}));
}

Value PipelineWriter::signal_of(Value stage) { return b.add(b.mul(stage, Imm{sizeof(Bits)}), signals_); }

Value PipelineWriter::counter(Value round) { return b.add(b.mul(round, step_), begin_); }

Recomputer PipelineWriter::values_of(Value round) {
  Recomputer values = outside_;
  values.bind(loop_.body().counters[0], counter(round));
  return values;
}

void PipelineWriter::start_fetches(Value round, Value stage) {
  const Value exists = b.lt(round, rounds_);
  if (uses(Route::tensor)) {
    b.when(b.both(exists, code_.team.is_first()), [&] {
      std::int64_t bytes = 0;
      for (const Fetcher& each : fetchers_)
        bytes += each.supply.route == Route::tensor ? each.home.lines() * each.home.line_bytes() : 0;
      b.emit({Opcode::signal_expect, Type::none, {signal_of(stage), code_.word(bytes)}});
      for (Fetcher& each : fetchers_) {
        if (each.supply.route == Route::tensor)
          each.start_tensor(values_of(round), in_stage(each, stage), signal_of(stage));
      }
    });
  }
  if (!uses(Route::copies)) return;
  b.when(exists, [&] {
    for (Fetcher& each : fetchers_) {
      if (each.supply.route == Route::copies) each.start_copies(values_of(round), in_stage(each, stage));
    }
  });
  // Also if it is empty, since a wait counts batches.
  b.statement(Opcode::copy_commit);
}

void PipelineWriter::for_each_signal(Opcode code) {
  b.when(code_.team.is_first(), [&] {
    for (std::int64_t stage = 0; stage < pipeline_.stages; ++stage)
      b.emit({code, Type::none, {signal_of(code_.word(stage))}});
  });
}

void PipelineWriter::open() {
  if (uses(Route::tensor)) {
    signals_ = b.emit({Opcode::address_of,
                       Type::u32,
                       {code_.team.shared_array(Type::u64, pipeline_.stages), b.index(0)},
                       sizeof(Bits)});
    for_each_signal(Opcode::signal_open);
    publish_stores(code_);
  }
  code_.team.barrier();
  if (uses(Route::tensor) || uses(Route::copies))
    b.loop(b.index(pipeline_.lead()),
           [&](Value round) { start_fetches(round, b.convert(Type::u32, round)); });
  b.when(b.lt(b.index(0), rounds_), [&] {
    for (Fetcher& each : fetchers_) {
      if (each.supply.route == Route::registers) each.load(values_of(b.index(0)));
    }
    for (Fetcher& each : fetchers_) each.store(in_stage(each, code_.word(0)));
  });
}

void PipelineWriter::await_signal() {
  const Value signal = signal_of(b.get(stage_));
  b.emit({Opcode::signal_wait, Type::none, {signal, b.get(lap_)}});
}

std::map<Value, SharedTile> PipelineWriter::begin_round(Value round) {
  if (uses(Route::tensor)) await_signal();
  if (uses(Route::copies) || uses(Route::registers)) publish_factors(code_, pipeline_.lead() - 1);
  code_.team.barrier();

  const Value stage = b.get(stage_);
  start_fetches(b.add(round, Imm{pipeline_.lead()}), stage_after(stage, pipeline_.lead()));
  std::map<Value, SharedTile> places;
  for (Fetcher& each : fetchers_) {
    // The last round fetches its own again, which saves a branch between the loads and their stores.
    if (each.supply.route == Route::registers)
      each.load(values_of(b.min(b.add(round, Imm{1}), b.sub(rounds_, Imm{1}))));
    places.emplace(pipeline_.tiles[places.size()], in_stage(each, stage));
  }
  return places;
}

void PipelineWriter::advance() {
  const Value next = stage_after(b.get(stage_), 1);
  b.set(stage_, next);
  b.set(lap_, b.apply(Opcode::bit_xor, b.get(lap_), b.convert(Type::u32, b.eq(next, Imm{0}))));
}

void PipelineWriter::end_round() {
  if (pipeline_.lags) b.statement(Opcode::wide_commit);
  advance();
  b.set(done_, b.add(b.get(done_), Imm{1}));
  for (Fetcher& each : fetchers_) each.store(in_stage(each, b.get(stage_)));
  if (pipeline_.lags) b.emit({Opcode::wide_wait, Type::none, {}, 1});
}

void PipelineWriter::close() {
  if (uses(Route::copies)) b.statement(Opcode::copy_wait);
  if (uses(Route::tensor)) {
    b.loop(b.min(b.sub(rounds_, b.get(done_)), Imm{pipeline_.lead()}), [&](Value) {
      await_signal();
      advance();
    });
  }
  code_.team.barrier();
  if (uses(Route::tensor)) for_each_signal(Opcode::signal_close);
}

}  // namespace sublet::detail
