// Turns the description of a benchmark into a `Benchmark`. A description is a struct with these static
// members:
//
//   arguments(Data&)  a tuple of arrays and scalars, in braces so that they are made in order
//   loop(...)         one repetition in plain C++: the oracle, and the baseline on the CPU
//   kernel()          the same as a Sublet kernel
//   twin              optionally, the same in CUDA
//
// The last three take those arguments in that order.
#pragma once

#include <memory>
#include <span>
#include <sublet/sublet.hpp>
#include <tuple>
#include <type_traits>
#include <utility>

#include "rajaperf/benchmark.hpp"
#include "rajaperf/checksum.hpp"
#include "rajaperf/data.hpp"
#include "rajaperf/span.hpp"
#include "rajaperf/twins.hpp"

namespace sublet::bench {
namespace harness {

// The three places where an array can live. `get` gives what the implementation takes as an argument, and
// `read` shows the current elements to a function on the host.

template <class T, int Rank>
class InHostMemory {
  using Element = std::remove_const_t<T>;

 public:
  explicit InHostMemory(const Array<Element, Rank>& initial) : array_(initial.shape()) {
    parallel_copy(initial.values(), array_.values());
  }
  Span<T, Rank> get() { return {array_.values().data(), array_.shape()}; }
  void read(auto reader) const { reader(array_.values()); }

 private:
  Array<Element, Rank> array_;
};

template <class T, int Rank>
class InBuffer {
  using Element = std::remove_const_t<T>;

 public:
  explicit InBuffer(const Array<Element, Rank>& initial)
      : buffer_(std::apply([](auto... extents) { return allocate(extents...); }, initial.shape())),
        count_(initial.values().size()) {
    auto host = buffer_.write();
    parallel_copy(initial.values(), std::span<Element>(host.data(), count_));
  }
  Buffer<Element, Rank>& get() { return buffer_; }
  void read(auto reader) {
    const auto host = buffer_.read();
    reader(std::span<const Element>(host.data(), count_));
  }

 private:
  static Buffer<Element, Rank> allocate(auto... extents) {
    if constexpr (Rank > 1) {
      return Buffer<Element, Rank>({extents...});
    } else {
      return Buffer<Element, Rank>(extents...);
    }
  }

  Buffer<Element, Rank> buffer_;
  std::size_t count_;
};

template <class T, int Rank>
class InCudaMemory {
  using Element = std::remove_const_t<T>;

 public:
  explicit InCudaMemory(const Array<Element, Rank>& initial)
      : memory_(std::as_bytes(initial.values()).data(), initial.values().size_bytes()),
        shape_(initial.shape()) {}
  Span<T, Rank> get() { return {reinterpret_cast<T*>(memory_.data()), shape_}; }
  void read(auto reader) const {
    Array<Element, Rank> host(shape_);
    memory_.download(std::as_writable_bytes(host.values()).data());
    reader(std::as_const(host).values());
  }

 private:
  cuda::Memory memory_;
  Dimensions<Rank> shape_;
};

/// The argument for one parameter of the plain loop. Here it is a scalar, which no run changes.
template <template <class, int> class Place, class Parameter>
class Argument {
 public:
  explicit Argument(Parameter value) : value_(value) {}
  Parameter get() const { return value_; }
  void end_repetition() {}
  long double checksum() { return 0; }
  void append_to(Outputs&) {}

 private:
  Parameter value_;
};

template <template <class, int> class Place, class T, int Rank>
class Argument<Place, Span<T, Rank>> {
  using Element = std::remove_const_t<T>;
  using Values = std::span<const Element>;

 public:
  explicit Argument(const Array<Element, Rank>& initial)
      : place_(initial), role_(initial.role()), scored_(initial.scored()) {}

  decltype(auto) get() { return place_.get(); }

  void end_repetition() {
    if (role_ == Role::counts || role_ == Role::result) place_.read([](Values) {});
  }

  long double checksum() {
    long double sum = 0;
    if (scored_ > 0) place_.read([&](Values values) { sum = checksum_of(values.first(scored_), role_); });
    return sum;
  }

  void append_to(Outputs& outputs) {
    if constexpr (!std::is_const_v<T>) {
      place_.read([&](Values values) { outputs.emplace_back(values.begin(), values.end()); });
    }
  }

 private:
  Place<T, Rank> place_;
  Role role_;
  std::size_t scored_;
};

/// What the three kinds of run share: a copy of every argument, in one place.
template <class Interface, template <class, int> class Place, class... Parameters>
class Placed : public Interface {
 public:
  template <class... Initial>
  explicit Placed(const std::tuple<Initial...>& initial) : arguments_(initial) {}

  long double checksum() final {
    return std::apply([](auto&... each) { return (each.checksum() + ...); }, arguments_);
  }

  Outputs outputs() final {
    Outputs all;
    std::apply([&](auto&... each) { (each.append_to(all), ...); }, arguments_);
    return all;
  }

 protected:
  auto call(auto function) {
    return std::apply([&](auto&... each) { return function(each.get()...); }, arguments_);
  }

  void end_repetition() {
    std::apply([](auto&... each) { (each.end_repetition(), ...); }, arguments_);
  }

 private:
  std::tuple<Argument<Place, Parameters>...> arguments_;
};

template <class... Parameters>
class SubletRun final : public Placed<KernelRun, InBuffer, Parameters...> {
 public:
  SubletRun(const auto& initial, Device& device, const Kernel& kernel)
      : SubletRun::Placed(initial), device_(device), kernel_(kernel) {}

  void repeat(int repetitions) override {
    for (int i = 0; i < repetitions; ++i) {
      this->call([this](auto&&... arguments) { device_.launch(kernel_, arguments...); });
      this->end_repetition();
    }
    device_.sync();
  }

  TuneReport tune(const TuneOptions& options) override {
    return this->call([&](auto&&... arguments) { return device_.tune(options, kernel_, arguments...); });
  }

 private:
  Device& device_;
  Kernel kernel_;
};

template <class... Parameters>
class LoopRun final : public Placed<Run, InHostMemory, Parameters...> {
 public:
  LoopRun(const auto& initial, void (*loop)(Parameters...)) : LoopRun::Placed(initial), loop_(loop) {}

  void repeat(int repetitions) override {
    for (int i = 0; i < repetitions; ++i) this->call(loop_);
  }

 private:
  void (*loop_)(Parameters...);
};

template <class... Parameters>
class TwinRun final : public Placed<Run, InCudaMemory, Parameters...> {
 public:
  TwinRun(const auto& initial, cuda::Repetition (*twin)(Parameters...))
      : TwinRun::Placed(initial), repetition_(this->call(twin)) {}

  void repeat(int repetitions) override { cuda::repeat(repetition_, repetitions); }

 private:
  cuda::Repetition repetition_;
};

template <class Description, class Loop = decltype(Description::loop)>
class DescribedProblem;

template <class Description, class... Parameters>
class DescribedProblem<Description, void(Parameters...)> final : public Problem {
 public:
  explicit DescribedProblem(Data data) : initial_(Description::arguments(data)) {}

  std::unique_ptr<KernelRun> with_kernel(Device& device, const Kernel& kernel) const override {
    return std::unique_ptr<KernelRun>(new SubletRun<Parameters...>(initial_, device, kernel));
  }

  std::unique_ptr<Run> with_loop() const override {
    return std::unique_ptr<Run>(new LoopRun<Parameters...>(initial_, Description::loop));
  }

  std::unique_ptr<Run> with_twin([[maybe_unused]] int cuda_ordinal) const override {
    if constexpr (requires { *Description::twin; }) {
      cuda::use_device(cuda_ordinal);
      return std::unique_ptr<Run>(new TwinRun<Parameters...>(initial_, Description::twin));
    } else {
      return nullptr;
    }
  }

 private:
  decltype(Description::arguments(std::declval<Data&>())) initial_;
};

}  // namespace harness

template <class Description>
Benchmark define(std::string_view name) {
  return {name, Description::kernel, [](Dataset dataset) {
            return std::unique_ptr<Problem>(new harness::DescribedProblem<Description>(Data(dataset)));
          }};
}

}  // namespace sublet::bench
