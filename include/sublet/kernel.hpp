// Kernels, and the two ways to build one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <sublet/schedule.hpp>
#include <sublet/view.hpp>
#include <tuple>
#include <vector>

namespace sublet {
namespace detail {
struct Program;
class Tracer;
}  // namespace detail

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
      : Kernel(build(name, options, body, static_cast<decltype(std::function(body))*>(nullptr))) {}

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
  friend struct detail::Program;
  friend class KernelBuilder;
  explicit Kernel(std::shared_ptr<const detail::Program> program) : program_(std::move(program)) {}

  template <class Body, class Result, class... Parameters>
  static Kernel build(std::string_view name, const KernelOptions& options, Body& body,
                      std::function<Result(Parameters...)>* signature);

  std::shared_ptr<const detail::Program> program_;
  std::shared_ptr<const Schedule> schedule_;
};

/// Builds a kernel whose signature is known only at run time. From its construction until `finish()`, the
/// statements that this thread runs are recorded into it.
class SUBLET_API KernelBuilder {
 public:
  explicit KernelBuilder(std::string_view name, const KernelOptions& options = {});
  ~KernelBuilder();
  KernelBuilder(const KernelBuilder&) = delete;
  KernelBuilder& operator=(const KernelBuilder&) = delete;

  template <detail::Scalar T>
  Val<T> val(std::string_view name = {}) {
    return add<Val<T>, T>(detail::ParameterKind::value, 0, name);
  }
  template <detail::PlainStruct S>
  Val<S> val(std::string_view name = {}) {
    const detail::Handle bytes = add(detail::ParameterKind::value, detail::element_of<S>(), 0, name);
    return detail::value<S>(detail::trace::member(bytes, 0, detail::struct_layout<S>(), {}));
  }
  template <detail::Scalar T>
  Const<T> constant(std::string_view name = {}) {
    return add<Const<T>, T>(detail::ParameterKind::constant, 0, name);
  }
  template <class T, std::size_t Rank = 1>
  In<T, Rank> in(std::string_view name = {}) {
    return add<In<T, Rank>, T>(detail::ParameterKind::in, Rank, name);
  }
  template <class T, std::size_t Rank = 1>
  Mut<T, Rank> mut(std::string_view name = {}) {
    return add<Mut<T, Rank>, T>(detail::ParameterKind::mut, Rank, name);
  }

  /// Checks the borrows, and returns the kernel.
  Kernel finish();

 private:
  friend class Kernel;

  template <class Parameter, class T>
  Parameter add(detail::ParameterKind kind, std::size_t rank, std::string_view name) {
    return detail::Inside::make<Parameter>(add(kind, detail::element_of<T>(), rank, name));
  }
  detail::Handle add(detail::ParameterKind kind, detail::ElementType element, std::size_t rank,
                     std::string_view name);

  template <class T>
  Val<T> declare(std::type_identity<Val<T>>) {
    return val<T>();
  }
  template <class T>
  Const<T> declare(std::type_identity<Const<T>>) {
    return constant<T>();
  }
  template <class T, std::size_t Rank>
  In<T, Rank> declare(std::type_identity<In<T, Rank>>) {
    return in<T, Rank>();
  }
  template <class T, std::size_t Rank>
  Mut<T, Rank> declare(std::type_identity<Mut<T, Rank>>) {
    return mut<T, Rank>();
  }

  std::unique_ptr<detail::Tracer> tracer_;
};

template <class Body, class Result, class... Parameters>
Kernel Kernel::build(std::string_view name, const KernelOptions& options, Body& body,
                     std::function<Result(Parameters...)>* /*signature*/) {
  static_assert(std::is_void_v<Result>, "a kernel returns nothing: write its result to a Mut<T, 0>");
  KernelBuilder builder(name, options);
  // Braces are evaluated from left to right by every compiler; a call's arguments are not.
  std::tuple<std::remove_cvref_t<Parameters>...> parameters{
      builder.declare(std::type_identity<std::remove_cvref_t<Parameters>>())...};
  std::apply(body, parameters);
  return builder.finish();
}

}  // namespace sublet
