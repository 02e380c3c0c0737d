// The class `Kernel`, without the language that builds one.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <sublet/schedule.hpp>
#include <vector>

namespace sublet {
namespace detail {
struct Definition;
}

enum class Math : std::uint8_t {
  standard = 0,  ///< may fuse a multiplication and an addition, as nvcc does
  strict = 1,    ///< the same bits everywhere for + - * / and sqrt
  fast = 2,      ///< may also reassociate, and approximate division and functions
};

struct KernelOptions {
  /// The parameters' names, for messages. Those left out are called arg0, arg1 and so on.
  std::vector<std::string> names{};
  Math math = Math::standard;
};

/// A kernel that has passed the borrow check. It is immutable, cheap to copy and safe to share.
class SUBLET_API Kernel {
 public:
  /// Runs `body` once, to record it. Its parameters are `Val`, `Const`, `In` and `Mut`.
  template <class Body>
  Kernel(std::string_view name, Body&& body) : Kernel(name, {}, std::forward<Body>(body)) {}
  template <class Body>
  Kernel(std::string_view name, const KernelOptions& options, Body&& body)
      : Kernel(build(name, options, body)) {}

  // There is no empty kernel, so moving copies.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;

  const std::string& name() const;
  /// This kernel with a fixed schedule, which tuning records do not override.
  SUBLET_REVISION_2 Kernel with(const Schedule& schedule) const;
  /// The recorded IR, as text.
  std::string ir() const;
  /// The borrows, the Regions and the bounds checks, in words.
  std::string explain() const;

 private:
  friend struct detail::Definition;
  friend class KernelBuilder;
  explicit Kernel(std::shared_ptr<const detail::Definition> definition)
      : definition_(std::move(definition)) {}

  // <sublet/kernel.hpp> defines it.
  template <class Body>
  static Kernel build(std::string_view name, const KernelOptions& options, Body& body);

  std::shared_ptr<const detail::Definition> definition_;
  std::shared_ptr<const Schedule> schedule_;
};

}  // namespace sublet
