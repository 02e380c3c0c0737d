// Kernels, and the two ways to build one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <sublet/detail/kernel.hpp>
#include <sublet/view.hpp>
#include <tuple>
#include <vector>

namespace sublet {
namespace detail {
class Tracer;
}  // namespace detail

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

  template <class Body, class Result, class... Parameters>
  void run(Body& body, std::function<Result(Parameters...)>* /*signature*/) {
    static_assert(std::is_void_v<Result>, "a kernel returns nothing: write its result to a Mut<T, 0>");
    // Braces are evaluated from left to right by every compiler; a call's arguments are not.
    std::tuple<std::remove_cvref_t<Parameters>...> parameters{
        declare(std::type_identity<std::remove_cvref_t<Parameters>>())...};
    std::apply(body, parameters);
  }

  std::unique_ptr<detail::Tracer> tracer_;
};

template <class Body>
Kernel Kernel::build(std::string_view name, const KernelOptions& options, Body& body) {
  KernelBuilder builder(name, options);
  builder.run(body, static_cast<decltype(std::function(body))*>(nullptr));
  return builder.finish();
}

}  // namespace sublet
