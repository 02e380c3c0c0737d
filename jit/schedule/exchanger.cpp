#include "jit/schedule/exchanger.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

Type word_of(unsigned size) { return size == 4 ? Type::u32 : Type::u64; }

}  // namespace

Exchanger::Exchanger(const Nest& nest, ir::Builder& builder, Cooperation& team,
                     std::vector<Exchange> exchanges)
    : nest_(nest),
      b(builder),
      team_(team),
      exchanges_(std::move(exchanges)),
      offset_type_(nest.setting.known.narrow ? Type::i32 : Type::i64) {}

void Exchanger::open() {
  for (const Exchange& exchange : exchanges_) {
    starts_[exchange.stores[0]] = b.variable(b.constant(offset_type_, -1));
    for (const Value store : exchange.stores)
      words_[store] = b.variable(b.constant(word_of(exchange.size), 0));
  }
}

void Exchanger::hold(Value store, const ir::Op& mapped) {
  const Value word = words_.at(store);
  b.set(word, b.bitcast(b.type(word), mapped.value()));
  if (!starts_.contains(store)) return;
  const Value start = b.convert(offset_type_, mapped.offset());
  b.set(starts_.at(store), b.select(mapped.enabled(), start, b.constant(offset_type_, -1)));
}

void Exchanger::flush(std::span<const Value> map) {
  if (exchanges_.empty()) return;
  const Value starts = team_.shared_array(offset_type_, team_.threads());
  for (const auto& [size, pitch] : pitches_of(exchanges_)) {
    const Rows rows{team_.shared_array(word_of(size), pitch * team_.threads()), starts, pitch};
    for (const Exchange& exchange : exchanges_) {
      if (exchange.size != size) continue;
      publish(exchange, rows);
      team_.barrier();
      store_share(exchange, rows, map[exchange.memory]);
      team_.barrier();
    }
  }
}

void Exchanger::publish(const Exchange& exchange, const Rows& rows) {
  const Value thread = b.convert(Type::i64, team_.thread()), row = b.mul(thread, Imm{rows.pitch});
  std::int64_t word = 0;
  for (const Value store : exchange.stores)
    b.store(rows.words, b.add(row, Imm{word++}), b.get(words_.at(store)));
  b.store(rows.starts, thread, b.get(starts_.at(exchange.stores[0])));
}

/// In each round, neighbouring threads take neighbouring words.
void Exchanger::store_share(const Exchange& exchange, const Rows& rows, Value memory) {
  const ir::Op& first = nest_[exchange.stores[0]];
  for (std::int64_t round = 0; round < exchange.words(); ++round) {
    const Value position = b.add(team_.thread(), Imm{round * team_.threads()});
    const Value owner = b.div(position, Imm{exchange.words()});
    const Value word = b.sub(position, b.mul(owner, Imm{exchange.words()}));
    const Value start = b.load(offset_type_, rows.starts, b.convert(Type::i64, owner));
    const Value offset = b.convert(Type::i64, b.add(start, b.convert(offset_type_, word)));
    const Value slot = b.convert(Type::i64, b.add(b.mul(owner, Imm{rows.pitch}), word));
    const Value enabled = b.lt(b.constant(offset_type_, -1), start);
    const Value bits = b.load(word_of(exchange.size), rows.words, slot);
    b.emit({Opcode::store, Type::none, {memory, offset, enabled, bits}, first.immediate, first.site});
  }
}

}  // namespace sublet::detail
