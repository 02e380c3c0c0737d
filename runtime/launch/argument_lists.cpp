#include "runtime/launch/argument_lists.hpp"

#include <algorithm>

#include "runtime/device/device_state.hpp"
#include "runtime/gpu/box.hpp"

namespace sublet::detail {
namespace {

constexpr Reason reason{"an index list is checked"};

/// Looks up or works out a fact. A list that is sliced anew for each launch must not pile facts up.
template <class Key, class Fact, class Find>
Fact remember(std::map<Key, Fact>& known, const Key& key, const Find& find, std::size_t most_facts = 4096) {
  if (const auto found = known.find(key); found != known.end()) return found->second;
  if (known.size() == most_facts) known.clear();
  return known.emplace(key, find()).first->second;
}

/// In bytes.
std::size_t spacing_of(const Binding& list, const ElementType& element) {
  return list.lattice != nullptr ? spacing_of(*list.lattice) : element.size;
}

/// Positions past the end are the business of the bounds checks, and are left out.
Sequence sequence_of(const Binding& list, const ListRange& range) {
  const std::size_t element_size = size_of(range.type), length = size_of(list.range) / element_size;
  if (range.first >= length || range.last < range.first) return {};
  const std::size_t stride = std::max<std::size_t>(range.stride, 1);
  return {range.type, list.range.begin + range.first * element_size,
          (std::min(range.last, length - 1) - range.first) / stride + 1, stride};
}

}  // namespace

bool ArgumentLists::is_at_hand(const Binding& list) const {
  // A launch has ruled the last two out. One that is only being prepared leaves the application free.
  return policy_ == ListPolicy::rely && !list.range.empty() && list.storage->version() &&
         list.storage->is_on_host(list.range) && !list.storage->handed_back() &&
         list.storage->loans().conflict(list.range, Access::read) == nullptr;
}

std::optional<Lists::Extremes> ArgumentLists::extremes(std::size_t parameter) {
  const Binding& binding = arguments_.binding_of(parameter);
  Storage& storage = *binding.storage;
  if (!is_at_hand(binding)) return std::nullopt;
  const ElementType& element = signature_.parameters[parameter].element;
  // Any gaps that this takes in only widen the range.
  const std::size_t stride = spacing_of(binding, element) / element.size;
  const Sequence sequence{element.type, binding.range.begin,
                          (size_of(binding.range) / element.size - 1) / stride + 1, stride};
  return remember(storage.facts().extremes, sequence,
                  [&] { return find_extremes(storage.acquire_host(binding.range, {}, reason), sequence); });
}

bool ArgumentLists::is_out_of_reach(std::size_t parameter) const {
  if (std::ranges::count(unready_, parameter) != 0) return true;
  const Binding& list = arguments_.binding_of(parameter);
  if (list.storage->kind() == Storage::Kind::wrapped) return list.storage->is_wrapped_on(device_);
  return device_.gpu() != nullptr && !list.storage->is_on_host(list.range);
}

bool ArgumentLists::needs_device(std::size_t parameter) {
  // A graph's code must suit wherever the list is at each replay.
  return is_out_of_reach(parameter) || (policy_ != ListPolicy::rely && device_.gpu() != nullptr);
}

std::optional<Lists::Offence> ArgumentLists::duplicate(const ListRange& range) {
  return look_for(range, &ListFacts::duplicates, find_duplicate);
}

std::optional<Lists::Offence> ArgumentLists::descent(const ListRange& range) {
  return look_for(range, &ListFacts::descents, find_descent);
}

std::optional<Lists::Offence> ArgumentLists::look_for(const ListRange& range, Findings findings,
                                                      Search search) {
  if (policy_ == ListPolicy::defer || is_out_of_reach(range.parameter)) return std::nullopt;
  const Binding& binding = arguments_.binding_of(range.parameter);
  const Sequence sequence = sequence_of(binding, range);
  if (sequence.count == 0) return std::nullopt;

  Storage& storage = *binding.storage;
  const auto offence = remember(storage.facts().*findings, sequence, [&] {
    return search(storage.acquire_host(sequence.bytes(), {}, reason), sequence);
  });
  if (!offence) return std::nullopt;
  const std::size_t spacing = spacing_of(binding, signature_.parameters[range.parameter].element);
  const auto position = [&](std::size_t k) {
    return (range.first + k * sequence.stride) * size_of(range.type) / spacing;
  };
  return Offence{position(offence->first), position(offence->second), offence->value};
}

Runs ArgumentLists::runs(const Binding& target, ByteRange written, Scatter scatter) {
  const Binding& list = arguments_.binding_of(scatter.entries.parameter);
  const Sequence sequence = sequence_of(list, scatter.entries);
  if (sequence.count == 0 || !is_at_hand(list)) return nullptr;
  scatter.origin += target.range.begin;

  const auto find = [&] {
    const std::byte* base = list.storage->acquire_host(sequence.bytes(), {}, reason);
    const bool is_permutation =
        sequence.count * scatter.width == size_of(written) && !duplicate(scatter.entries);
    return is_permutation ? std::make_shared<const RangeSet>(written)
                          : find_runs(base, sequence, scatter, most_rows(size_of(written)));
  };
  constexpr std::size_t most_sets = 16;  // each may be large
  return remember(list.storage->facts().runs, {sequence, scatter}, find, most_sets);
}

}  // namespace sublet::detail
