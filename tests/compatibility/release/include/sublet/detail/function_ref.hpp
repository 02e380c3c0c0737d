#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace sublet::detail {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed for the length of one call.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <class F>
    requires(!std::same_as<F, FunctionRef> && std::is_invocable_r_v<Result, const F&, Parameters...>)
  FunctionRef(const F& function)
      : object_(std::addressof(function)), call_([](const void* object, Parameters... parameters) {
          return static_cast<Result>(
              (*static_cast<const F*>(object))(std::forward<Parameters>(parameters)...));
        }) {}

  Result operator()(Parameters... parameters) const {
    return call_(object_, std::forward<Parameters>(parameters)...);
  }

 private:
  const void* object_;
  Result (*call_)(const void*, Parameters...);
};

}  // namespace sublet::detail
