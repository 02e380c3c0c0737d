// Records structs, as scalars.
//
// C++20 cannot list the members of a struct, so their types are learned only as the kernel names them. A
// member of an element is read when it is named, and that read is put back where the element was subscripted.
// A variable or a `select` is recorded once for each common type that its bytes could have, and the copies
// that nothing reads are removed with other dead code. Either way a member is a plain scalar to every
// analysis.
#include "trace/bytes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "analysis/symbols.hpp"
#include "ir/views.hpp"
#include "support/limits.hpp"
#include "trace/storage.hpp"
#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;
using Piece = StructBytes::Piece;

/// A scalar that some bytes could be taken for.
struct Cut {
  std::size_t offset;
  Type type;
};

Type integer_of(std::size_t size, Type narrowest = Type::i8) {
  return static_cast<Type>(static_cast<int>(narrowest) + std::countr_zero(size));
}
Type unsigned_of(std::size_t size) { return integer_of(size, Type::u8); }

/// The size of the widest integers that can carry a struct.
std::size_t word_of(StructLayout layout) { return std::min(layout.alignment, sizeof(Bits)); }

Value to_unsigned(ir::Builder& b, Value value) {
  const Type type = unsigned_of(size_of(b.type(value)));
  return is_floating(b.type(value)) ? b.bitcast(type, value) : b.convert(type, value);
}

/// From the low bytes of an integer.
Value from_integer(ir::Builder& b, Type type, Value bits) {
  if (is_integer(type)) return b.convert(type, bits);
  const Value low = b.convert(integer_of(size_of(type)), bits);
  return type == Type::boolean ? b.ne(low, Imm{0}) : b.bitcast(type, low);
}

Imm in_bits(std::size_t bytes) { return {static_cast<std::int64_t>(8 * bytes)}; }

Handle add(Tracer& t, StructBytes bytes) {
  Handle handle = t.handle(ir::no_value);
  handle.id = static_cast<std::uint32_t>(t.structs.all.size());
  t.structs.all.push_back(std::move(bytes));
  return handle;
}

/// It lasts until the next `add`.
const StructBytes& bytes_at(const Tracer& t, Handle handle) { return t.structs.all[t.use(handle)]; }

/// An access to some bytes of the element that `read` marks.
ir::Op access_to(Tracer& t, Value read, ElementType element, std::size_t offset, std::size_t count = 0) {
  ir::Op access = t[read];
  access.type = element.type;
  access.operand(ir::Role::view) = t.use(trace::field(t.handle(access.view()), element, offset, count, {}));
  return access;
}

Value read_member(Tracer& t, Value read, Cut cut) {
  const std::tuple key(read, cut.offset, cut.type);
  if (const auto known = t.structs.members.find(key); known != t.structs.members.end()) return known->second;
  const Value member = t.b.emit(access_to(t, read, {cut.type, size_of(cut.type)}, cut.offset));
  t.b.move_behind(read, 2);  // It and its view.
  return t.structs.members[key] = member;
}

Value scalar_at(Tracer& t, const StructBytes& bytes, Cut cut) {
  ir::Builder& b = t.b;
  const std::size_t begin = bytes.start + cut.offset, size = size_of(cut.type);
  if (bytes.read != ir::no_value) return read_member(t, bytes.read, {begin, cut.type});

  const auto misfit = [&](const Piece& piece) {
    const Type type = b.type(piece.value);
    const bool holds = piece.offset <= begin && begin + size <= piece.offset + size_of(type);
    return std::tuple(!holds, type != cut.type, size_of(type), is_floating(type));
  };
  const Piece& best = *std::ranges::min_element(bytes.pieces, {}, misfit);
  const auto [too_small, of_other_type, width, floating] = misfit(best);
  if (too_small) {
    const auto part = [&](std::size_t offset) {
      return b.convert(unsigned_of(size), scalar_at(t, bytes, {cut.offset + offset, unsigned_of(size / 2)}));
    };
    const Value low = part(0), high = part(size / 2);
    return from_integer(b, cut.type, b.either(low, b.shl(high, in_bits(size / 2))));
  }
  if (!of_other_type) return best.value;
  return from_integer(b, cut.type, b.shr(to_unsigned(b, best.value), in_bits(begin - best.offset)));
}

bool is_typed(const Tracer& t, const StructBytes& bytes, Cut cut) {
  return std::ranges::any_of(bytes.pieces, [&](const Piece& piece) {
    return piece.typed && piece.offset == bytes.start + cut.offset && t.b.type(piece.value) == cut.type;
  });
}

/// Covers the bytes once: with their typed pieces, and integers between those. The integers are no wider than
/// the pieces, since compilers join only accesses of one width.
std::vector<Cut> cover(const Tracer& t, const StructBytes& bytes) {
  std::map<std::size_t, Type> typed;
  std::size_t word = word_of(bytes.layout);
  for (const Piece& piece : bytes.pieces) {
    const Type type = t.b.type(piece.value);
    if (!piece.typed || piece.offset < bytes.start || size_of(type) > word_of(bytes.layout)) continue;
    const std::size_t offset = piece.offset - bytes.start;
    if (offset % size_of(type) != 0) continue;
    typed.emplace(offset, type);
    word = std::min<std::size_t>(word, size_of(type));
  }
  std::vector<Cut> cuts;
  for (std::size_t offset = 0; offset < bytes.layout.size; offset += size_of(cuts.back().type))
    cuts.push_back({offset, typed.contains(offset) ? typed[offset] : integer_of(word)});
  return cuts;
}

/// Every scalar of 4 or 8 bytes that a struct could have as a member, or else its words. Smaller members are
/// cut out of those.
std::vector<Cut> likely_cuts(StructLayout layout) {
  const std::size_t word = word_of(layout);
  std::vector<Type> types{integer_of(word)};
  if (word >= 4) types.push_back(Type::f32);
  if (word == 8) types.insert(types.end(), {Type::i32, Type::f64});
  std::vector<Cut> cuts;
  for (const Type type : types) {
    for (std::size_t offset = 0; offset < layout.size; offset += size_of(type))
      cuts.push_back({offset, type});
  }
  return cuts;
}

/// Part of `whole`. That of a variable holds what the variable does now.
StructBytes part_of(Tracer& t, const StructBytes& whole, std::size_t offset, StructLayout layout) {
  StructBytes part{layout, whole.start + offset, whole.read, {}, whole.variable, whole.targets};
  for (Piece piece : whole.pieces) {
    if (piece.offset >= part.start + layout.size ||
        piece.offset + size_of(t.b.type(piece.value)) <= part.start)
      continue;
    piece.value = current_value(t, piece.value);
    part.pieces.push_back(piece);
  }
  for (StructBytes::Target& target : part.targets) target.offset += offset;
  return part;
}

StructBytes choose(Tracer& t, Value condition, const StructBytes& if_true, const StructBytes& if_false) {
  StructBytes chosen{if_true.layout};
  for (const Cut cut : likely_cuts(chosen.layout)) {
    const Value a = scalar_at(t, if_true, cut), b = scalar_at(t, if_false, cut);
    chosen.pieces.push_back(
        {cut.offset, t.b.select(condition, a, b), is_typed(t, if_true, cut) || is_typed(t, if_false, cut)});
  }
  return chosen;
}

/// What a scalar variable at `position` holds once `value` has been stored at `offset`.
Value overwritten(Tracer& t, Value variable, std::size_t position, const StructBytes& value,
                  std::size_t offset) {
  ir::Builder& b = t.b;
  const Type type = b.type(variable);
  const std::size_t begin = std::max(position, offset);
  const std::size_t end = std::min(position + size_of(type), offset + value.layout.size);
  if (end - begin == size_of(type)) return scalar_at(t, value, {position - offset, type});

  const std::size_t step = std::size_t{1} << std::countr_zero(begin | end | offset | word_of(value.layout));
  Value bits = to_unsigned(b, t.get(variable));
  for (std::size_t at = begin; at < end; at += step) {
    const Imm shift = in_bits(at - position);
    const Value part = b.convert(b.type(bits), scalar_at(t, value, {at - offset, unsigned_of(step)}));
    const Bits mask = ((Bits{1} << 8 * step) - 1) << shift.value;
    const Value kept = b.both(bits, Imm{static_cast<std::int64_t>(~mask)});
    bits = b.either(kept, b.shl(part, shift));
  }
  return from_integer(b, type, bits);
}

void assign_to_variable(Tracer& t, const StructBytes& place, const StructBytes& value) {
  for (const auto [condition, offset] : place.targets) {
    for (Piece& piece : t.structs.all[place.variable.value()].pieces) {
      const Type type = t.b.type(piece.value);
      if (piece.offset >= offset + value.layout.size || piece.offset + size_of(type) <= offset) continue;
      t.check_private(piece.value, "Var");
      const Value changed = overwritten(t, piece.value, piece.offset, value, offset);
      t.set(piece.value, t.b.select(condition, changed, t.get(piece.value)));
      piece.typed |= piece.offset >= offset && is_typed(t, value, {piece.offset - offset, type});
    }
  }
}

void assign_to_memory(Tracer& t, const StructBytes& place, const StructBytes& value) {
  for (const Cut cut : cover(t, value)) {
    const Value scalar = scalar_at(t, value, cut);
    ir::Op write = access_to(t, place.read, {cut.type, size_of(cut.type)}, place.start + cut.offset);
    write.operands.push_back(scalar);
    record_access(t, {Opcode::write, Type::none, std::move(write.operands), 0, write.site});
  }
}

bool never_changes(const Tracer& t, Value read) {
  const auto is_fixed = [&](Value view) { return is_input(t.program(), t.b.function(), view); };
  return is_fixed(t[read].view()) &&
         std::ranges::all_of(ir::lists_of(t.b.function(), t[read].view()), is_fixed);
}

}  // namespace

Handle struct_parameter(Tracer& t, std::size_t index) {
  const Parameter& parameter = t.program().parameters[index];
  if (parameter.element.size > limit::struct_parameter_bytes) {
    t.fail(fmt::format("parameter \"{}\" is a struct of {} bytes, over the limit of {}", parameter.name,
                       parameter.element.size, limit::struct_parameter_bytes),
           "Pass it in a buffer, as an In of rank 0.");
  }
  StructBytes bytes{{parameter.element.size, 1}};
  for (std::size_t word = 0; word < parameter.registers(); ++word) {
    bytes.pieces.push_back(
        {word * Parameter::word_size, t.b.emit({Opcode::parameter, Type::i32, {}, ir::pack(word, index)})});
  }
  return add(t, std::move(bytes));
}

Handle trace::literal_bytes(const std::byte* host, StructLayout layout) {
  Tracer& t = Tracer::current();
  const std::size_t word = word_of(layout);
  StructBytes bytes{layout};
  for (std::size_t offset = 0; offset < layout.size; offset += word) {
    std::int64_t bits = 0;
    std::memcpy(&bits, host + offset, word);
    bytes.pieces.push_back({offset, t.b.constant(integer_of(word), bits)});
  }
  return add(t, std::move(bytes));
}

Handle trace::zero_bytes(StructLayout layout) {
  return literal_bytes(std::vector<std::byte>(layout.size).data(), layout);
}

Handle trace::bytes_of(Handle scalar) {
  Tracer& t = Tracer::current();
  const Value value = t.use(scalar);
  const std::size_t size = size_of(t.b.type(value));
  return add(t, {.layout = {size, size}, .pieces = {{0, value, true}}});
}

Handle trace::scalar_from(Handle bytes, Type type) {
  Tracer& t = Tracer::current();
  return t.handle(scalar_at(t, bytes_at(t, bytes), {0, type}));
}

Handle trace::join(Handles entries) {
  Tracer& t = Tracer::current();
  StructBytes joined{{0, bytes_at(t, entries.front()).layout.alignment}};
  for (const Handle handle : entries) {
    const StructBytes& entry = bytes_at(t, handle);
    for (const Cut cut : cover(t, entry))
      joined.pieces.push_back(
          {joined.layout.size + cut.offset, scalar_at(t, entry, cut), is_typed(t, entry, cut)});
    joined.layout.size += entry.layout.size;
  }
  return add(t, std::move(joined));
}

Handle trace::read_bytes(Handle view, Handles subscripts, StructLayout layout, Location where) {
  Tracer& t = Tracer::current();
  return add(t, {.layout = layout, .read = t.use(access(Operation::read, view, subscripts, where))});
}

Handle trace::member(Handle whole, std::size_t offset, StructLayout layout, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  return add(t, part_of(t, bytes_at(t, whole), offset, layout));
}

Handle trace::entry(Handle array, Handle index, StructLayout layout, EntryUse use, Location where) {
  Tracer& t = Tracer::current();
  ir::Builder& b = t.b;
  const ir::SiteId site = t.site(where);
  const StructBytes& whole = bytes_at(t, array);
  const std::size_t count = whole.layout.size / layout.size;
  const Value subscript = t.use(index);
  if (const auto known = b.constant_of(subscript); known && static_cast<std::size_t>(*known) < count)
    return add(t, part_of(t, whole, static_cast<std::size_t>(*known) * layout.size, layout));

  // The subscript may be younger than the element's value, so memory is read now or not at all.
  if (whole.read != ir::no_value && (use == EntryUse::place || never_changes(t, whole.read))) {
    ir::Op read = access_to(t, whole.read, {Type::none, layout.size}, whole.start, count);
    read.operands.push_back(subscript);
    read.site = site;
    return add(t, {.layout = layout, .read = b.emit(std::move(read))});
  }

  const Value inside = b.lt(b.convert(Type::u64, subscript), Imm{static_cast<std::int64_t>(count)});
  const std::string problem = fmt::format("a subscript lies outside an array member of {} entries", count);
  const Value checked = b.emit({Opcode::expect, Type::i64, {inside, subscript}, 0, t.site(where, problem)});
  t.site(where);
  StructBytes chosen = part_of(t, whole, 0, layout);
  std::vector<StructBytes::Target> targets;
  for (std::size_t k = 0; k < count; ++k) {
    const StructBytes each = part_of(t, whole, k * layout.size, layout);
    const Value is_it = b.eq(checked, Imm{static_cast<std::int64_t>(k)});
    chosen = choose(t, is_it, each, chosen);
    for (const auto [condition, offset] : each.targets) targets.push_back({b.both(condition, is_it), offset});
  }
  chosen.variable = whole.variable;
  chosen.targets = std::move(targets);
  return add(t, std::move(chosen));
}

Handle trace::select_bytes(Handle condition, Handle if_true, Handle if_false) {
  Tracer& t = Tracer::current();
  return add(t, choose(t, t.use(condition), bytes_at(t, if_true), bytes_at(t, if_false)));
}

Handle trace::variable_bytes(Handle initial, Location where) {
  Tracer& t = Tracer::current();
  const StructBytes& value = bytes_at(t, initial);
  StructBytes bytes{.layout = value.layout,
                    .variable = static_cast<std::uint32_t>(t.structs.all.size()),
                    .targets = {{t.b.boolean(true), 0}}};
  for (const Cut cut : likely_cuts(value.layout)) {
    bytes.pieces.push_back(
        {cut.offset, t.use(variable(t.handle(scalar_at(t, value, cut)), where)), is_typed(t, value, cut)});
  }
  return add(t, std::move(bytes));
}

Handle trace::struct_array(Space space, std::size_t struct_size, Handles extents, Location where) {
  Tracer& t = Tracer::current();
  const std::size_t word = std::size_t{1} << std::countr_zero(struct_size | sizeof(Bits));
  std::vector<Handle> axes(extents.begin(), extents.end());
  axes.push_back(t.handle(t.b.index(static_cast<std::int64_t>(struct_size / word))));
  return field(array(space, integer_of(word), axes, where), {Type::none, struct_size}, 0, 0, where);
}

void trace::assign_bytes(Handle place, Handle value, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  const StructBytes& target = bytes_at(t, place);
  (target.variable ? assign_to_variable : assign_to_memory)(t, target, bytes_at(t, value));
}

}  // namespace sublet::detail
