#include "jit/lower/locate.hpp"

#include <fmt/format.h>

#include <bit>

#include "analysis/phrases.hpp"
#include "ir/addresses.hpp"
#include "ir/views.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// Launch tests reason about arithmetic, and so need flat offsets. A list that they test is `even`: a launch
/// is refused unless its elements ascend in equal steps, so even a reshape of it needs no division.
enum class Offsets : std::uint8_t { by_axis, flat, even };

class Locator {
 public:
  Locator(ir::Builder& builder, const Program& program, const Layouts& layouts, Value view,
          std::vector<ListUse>* uses, Offsets offsets)
      : b(builder),
        offsets_(offsets),
        program_(program),
        layouts_(layouts),
        uses_(uses),
        view_(view),
        root_(ir::root_of(b.function(), view)),
        layout_(b.function()[root_].code == Opcode::buffer
                    ? find_layout(layouts, b.function()[root_].immediate)
                    : nullptr),
        unit_(std::max(1U, size_of(b.type(view)))),
        array_element_(unit_),
        within_(b.index(0)),
        address_{root_, 0, b.boolean(true), {}} {}

  Address run(const std::vector<Value>& subscripts) {
    for (const Value subscript : subscripts) axes_.push_back({subscript, false});
    for (; ir::is_view(b.function()[view_].code); view_ = b.function()[view_].parent()) descend();
    check_axes();
    if (layout_ != nullptr) {
      address_.offset = is_in_order()
                            ? b.add(b.mul(position(offsets_), in_units(layout_->spacing())), within_)
                            : strided_offset();
      return std::move(address_);
    }

    const ir::Op root = b.function()[root_];
    const std::size_t size =
        root.code == Opcode::buffer ? program_.parameters[root.immediate].element.size : array_element_;
    // The members of a struct are one more axis.
    address_.offset = position(offsets_);
    if (size != unit_)
      address_.offset = join({address_.offset, b.index(units(size).value), within_}, offsets_);
    return std::move(address_);
  }

 private:
  struct Axis {
    Value subscript;
    /// Whether the checks so far imply that it is in range.
    bool safe;
  };

  Imm units(std::size_t bytes) const { return {static_cast<std::int64_t>(bytes / unit_)}; }
  Value extent(Value view, std::size_t axis) { return ir::extent_of(b, view, axis).value_or(ir::no_value); }

  void check(Value index, Value length, std::size_t axis) {
    // `prove_checks` would drop it too, but a long kernel can have hundreds of thousands of these.
    const auto known = b.constant_of(index);
    if (known && *known >= 0 && *known < b.constant_of(length).value_or(0)) return;
    const Value holds = b.emit({Opcode::check, Type::boolean, {index, length}});
    address_.valid = b.both(address_.valid, holds);
    address_.checks.push_back({holds, index, length,
                               fmt::format("axis {} of {}{}", axis, view_ == root_ ? "" : "a view of ",
                                           phrase_root(program_, b.function()[root_]))});
  }

  /// A ragged axis is left for its `segments` to check.
  void check_axes() {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (const Value length = extent(view_, axis); !axes_[axis].safe && length != ir::no_value) {
        check(axes_[axis].subscript, length, axis);
        axes_[axis].safe = true;
      }
    }
  }

  Value join(std::vector<Value> axes, Offsets offsets) {
    return offsets != Offsets::by_axis ? flat_offset(b, axes)
                                       : b.emit({Opcode::address, Type::i64, std::move(axes)});
  }

  /// Of the subscripts in the present view, in row-major order.
  Value position(Offsets offsets) {
    std::vector<Value> axes{b.index(0)};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
      axes.insert(axes.end(), {extent(view_, axis), axes_[axis].subscript});
    return join(std::move(axes), offsets);
  }

  /// Whether the root's elements lie in row-major order, in equal steps.
  bool is_in_order() const { return layout_ == nullptr || offsets_ == Offsets::even; }

  /// One of the layout's registers. They are read as the words of a struct are.
  Value read(Register own) {
    return b.emit({Opcode::parameter, Type::i64, {}, ir::pack(own, layout_->parameter)});
  }
  /// The same for one that counts `stride_unit`s, as a distance between offsets.
  Value in_units(Register own) {
    const ElementType& element = program_.parameters[layout_->parameter].element;
    return b.shr(read(own), Imm{std::countr_zero(unit_ / stride_unit(element))});
  }

  /// Axes that nest stay an `address`, in the order of memory and with any padding counted in their extents.
  /// So the passes that follow see a dense array of which the kernel uses a part.
  Value strided_offset() {
    using enum ArgumentLayout::Step;
    const ElementType& element = program_.parameters[layout_->parameter].element;
    std::vector<Value> nested{b.index(0)};
    Value rest = b.index(0), padding = ir::no_value;
    for (const auto [axis, step] : layout_->axes()) {
      if (step == none) continue;
      const Value subscript = axes_[axis].subscript, length = extent(root_, axis);
      if (step == any) {
        const Value stride = in_units(layout_->stride(axis));
        // The memory starts at the lowest element, which on an axis that runs backwards is the last.
        const Value first = b.max(b.mul(b.sub(b.index(1), length), stride), Imm{0});
        rest = b.add(rest, b.add(b.mul(subscript, stride), first));
      } else {
        nested.insert(nested.end(), {padding != ir::no_value ? padding : length, subscript});
        padding = step == padded ? read(layout_->stride(axis)) : ir::no_value;
      }
    }
    if (padding != ir::no_value) nested.insert(nested.end(), {padding, b.index(0)});
    if (element.size != unit_) nested.insert(nested.end(), {b.index(units(element.size).value), within_});
    return b.constant_of(rest) == 0 ? join(std::move(nested), offsets_) : b.add(rest, flat_offset(b, nested));
  }

  /// Whether a position in `view` is also the offset in the root.
  bool is_whole_root(Value view) const {
    while (b.function()[view].code == Opcode::reshape) view = b.function()[view].parent();
    return view == root_ && is_in_order();
  }

  Value entry_of(Value list, Value position) {
    const Type type = b.type(list);
    const Offsets offsets = offsets_ == Offsets::even ? Offsets::flat : offsets_;
    Address entry = Locator(b, program_, layouts_, list, nullptr, offsets).run({position});
    if (uses_ != nullptr) {
      const Value last = b.sub(extent(list, 0), Imm{1});
      const Address clamped = Locator(b, program_, layouts_, list, uses_, Offsets::even)
                                  .run({b.max(b.min(position, last), Imm{0})});
      uses_->push_back({view_, clamped.memory, clamped.offset, type});
    }
    address_.valid = b.both(address_.valid, entry.valid);
    address_.checks.insert(address_.checks.end(), entry.checks.begin(), entry.checks.end());
    return b.convert(Type::i64, b.emit({Opcode::load, type, {entry.memory, entry.offset, address_.valid}}));
  }

  void descend() {
    const ir::Op op = b.function()[view_];
    const Value parent = op.parent();
    // These change no extent that matters, so their parent's checks serve and name the buffer itself.
    const bool transparent = op.code == Opcode::slice || op.code == Opcode::row ||
                             op.code == Opcode::unchecked || op.code == Opcode::mirror ||
                             (op.code == Opcode::field && !op.has(ir::Role::count));
    if (!transparent) check_axes();

    switch (op.code) {
      case Opcode::slice: {
        // The parent's check does the clipping. Apart, the two are far easier to prove for a moving window.
        Axis& axis = axes_[op.immediate];
        // A stepped count is negative if its bounds lie 2^63 apart, which a check would take for a huge one.
        const Value count = b.constant_of(op.step()) == 1 ? op.count() : b.max(op.count(), Imm{0});
        if (!axis.safe) check(axis.subscript, count, op.immediate);
        axis = {b.add(op.begin(), b.mul(axis.subscript, op.step())), false};
        break;
      }
      case Opcode::mirror: {
        Axis& axis = axes_[op.immediate];
        axis = {b.add(op.begin(), b.mul(axis.subscript, op.step())), false};
        break;
      }
      case Opcode::reshape: {
        address_.valid = b.both(address_.valid, op.valid());
        Value position = this->position(is_whole_root(parent) ? offsets_ : Offsets::flat);
        axes_.resize(ir::rank_of(b.function(), parent));
        for (std::size_t axis = axes_.size(); axis-- > 0;) {
          // Flattening these again gives `position`, so a dense root and other reshapes need no division.
          const bool undone = parent == root_ ? is_in_order() : b.function()[parent].code == Opcode::reshape;
          const Value length = extent(parent, axis);
          axes_[axis] = {undone || axis == 0 ? position : b.apply(Opcode::rem, position, length), true};
          position = undone ? b.index(0) : b.div(position, length);
        }
        break;
      }
      case Opcode::transpose: {
        const std::vector<Axis> given = axes_;
        for (std::size_t k = 0; k < given.size(); ++k)
          axes_[b.function()[op.repeated()[k]].immediate] = given[k];
        break;
      }
      case Opcode::split: {
        const auto outer = axes_.begin() + static_cast<std::ptrdiff_t>(op.immediate);
        *outer = {b.add(b.mul(outer->subscript, op.length()), outer[1].subscript), false};
        axes_.erase(outer + 1);
        break;
      }
      case Opcode::through: axes_[0] = {entry_of(op.list(), axes_[0].subscript), false}; break;
      case Opcode::segments: {
        const Value begin = entry_of(op.list(), axes_[0].subscript);
        const Value end = entry_of(op.list(), b.add(axes_[0].subscript, Imm{1}));
        check(axes_[1].subscript, b.max(b.sub(end, begin), Imm{0}), 1);
        axes_.erase(axes_.begin());
        axes_[0] = {b.add(begin, axes_[0].subscript), false};
        break;
      }
      case Opcode::row: axes_.insert(axes_.begin(), {op.subscript(), false}); break;
      case Opcode::field:
        if (ir::makes_structs(b.function(), op)) array_element_ = ir::high_half(op.immediate);
        within_ = b.add(within_, units(ir::low_half(op.immediate)));
        if (op.has(ir::Role::count)) {
          within_ = b.add(b.mul(axes_.back().subscript, units(ir::high_half(op.immediate))), within_);
          axes_.pop_back();
        }
        break;
      default: break;
    }
  }

  ir::Builder& b;
  Offsets offsets_;
  const Program& program_;
  const Layouts& layouts_;
  std::vector<ListUse>* uses_;
  Value view_, root_;
  /// Null if the root is dense and row-major.
  const ArgumentLayout* layout_;
  std::size_t unit_;
  /// The size of an element of the root, if that is an array.
  std::size_t array_element_;
  /// The offset inside one element of the root.
  Value within_;
  std::vector<Axis> axes_;
  Address address_;
};

}  // namespace

Address locate(ir::Builder& b, const Program& program, const Layouts& layouts, Value view,
               const std::vector<Value>& subscripts, std::vector<ListUse>* uses) {
  return Locator(b, program, layouts, view, uses, Offsets::by_axis).run(subscripts);
}

Value flat_offset_of(ir::Builder& b, const Program& program, const Layouts& layouts, Value list,
                     Value position) {
  return Locator(b, program, layouts, list, nullptr, Offsets::even).run({position}).offset;
}

}  // namespace sublet::detail
