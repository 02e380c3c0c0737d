#include "runtime/launch/argument_lists.hpp"

namespace sublet::detail {
namespace {

constexpr Reason reason{"an index list is checked"};

/// Looks up or works out a fact. A list that is sliced anew for each launch must not pile facts up.
template <class Fact, class Find>
Fact remember(std::map<Sequence, Fact>& known, const Sequence& sequence, const Find& find) {
  constexpr std::size_t most_facts = 4096;
  if (const auto found = known.find(sequence); found != known.end()) return found->second;
  if (known.size() == most_facts) known.clear();
  return known.emplace(sequence, find()).first->second;
}

}  // namespace

std::optional<Lists::Extremes> ArgumentLists::extremes(std::size_t parameter) {
  const Binding& binding = arguments_.binding_of(parameter);
  Storage& storage = *binding.storage;
  if (foresight_ != Foresight::full || binding.range.empty() || !storage.version() ||
      !storage.is_on_host(binding.range)) {
    return std::nullopt;
  }
  const ElementType& element = program_.parameters[parameter].element;
  const Sequence sequence{element.type, binding.range.begin, size_of(binding.range) / element.size};
  return remember(storage.facts().extremes, sequence,
                  [&] { return find_extremes(storage.acquire_host(binding.range, {}, reason), sequence); });
}

std::optional<Lists::Offence> ArgumentLists::duplicate(const ListRange& range) {
  return look_for(range, &ListFacts::duplicates, find_duplicate);
}

std::optional<Lists::Offence> ArgumentLists::descent(const ListRange& range) {
  return look_for(range, &ListFacts::descents, find_descent);
}

std::optional<Lists::Offence> ArgumentLists::look_for(const ListRange& range, Findings findings,
                                                      Search search) {
  if (foresight_ == Foresight::none) {
    unchecked_.push_back(range.parameter);
    return std::nullopt;
  }
  const Binding& binding = arguments_.binding_of(range.parameter);
  const std::size_t element_size = ir::size_of(range.type), length = size_of(binding.range) / element_size;
  // Positions past the end are the business of the bounds checks.
  if (range.first >= length || range.last < range.first) return std::nullopt;
  const std::size_t stride = std::max<std::size_t>(range.stride, 1);
  const Sequence sequence{range.type, binding.range.begin + range.first * element_size,
                          (std::min(range.last, length - 1) - range.first) / stride + 1, stride};

  Storage& storage = *binding.storage;
  const auto offence = remember(storage.facts().*findings, sequence, [&] {
    return search(storage.acquire_host(sequence.bytes(), {}, reason), sequence);
  });
  if (!offence) return std::nullopt;
  return Offence{range.first + offence->first * stride, range.first + offence->second * stride,
                 offence->value};
}

}  // namespace sublet::detail
