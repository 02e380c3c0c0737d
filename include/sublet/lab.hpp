// What an experiment sees of `sublet lab`, which runs it again at each save.
#pragma once

#include <concepts>
#include <memory>
#include <string_view>
#include <sublet/sublet.hpp>
#include <typeinfo>

namespace sublet {

/// The device and the named buffers, which outlive each version of an experiment.
class SUBLET_API Lab {
 public:
  virtual Device device() const = 0;

  /// The buffer of this name. It starts as zeros, and is made anew only if its type or shape changes.
  template <class T, std::size_t Rank = 1>
  Buffer<T, Rank>& buffer(std::string_view name, const std::type_identity_t<Shape<Rank>>& shape) {
    return find<T, Rank>(name, shape, [](Buffer<T, Rank>&) {});
  }
  /// The same, but a new buffer's elements are `fill(i, j, ...)`, with one index for each axis.
  template <class T, std::size_t Rank = 1, class Fill>
  Buffer<T, Rank>& buffer(std::string_view name, const std::type_identity_t<Shape<Rank>>& shape, Fill fill) {
    return find<T, Rank>(name, shape, [&](Buffer<T, Rank>& buffer) {
      const auto view = buffer.write();
      T* next = view.data();
      fill_axes(next, shape, fill);
    });
  }

  /// Times the kernel on scratch copies, launches it once on the arguments themselves, and reports.
  template <class... X>
  void run(const Kernel& kernel, X&&... arguments) {
    run_list(kernel, list(arguments...));
  }

  /// `Device::tune`, with the sweep shown as a table and saved as a chart. Later runs use the winner.
  template <class... X>
  TuneReport tune(const Kernel& kernel, X&&... arguments) {
    return tune(TuneOptions{}, kernel, arguments...);
  }
  template <class... X>
  TuneReport tune(const TuneOptions& options, const Kernel& kernel, X&&... arguments) {
    TuneReport report = device().tune(options, kernel, arguments...);
    show_sweep(report);
    return report;
  }

  /// Saves a PNG beside the experiment: a line for one axis, a heat map for two. The picture is named after
  /// the buffer, unless it is given a `name`.
  template <class T, std::size_t Rank>
    requires(detail::Scalar<std::remove_const_t<T>> && (Rank == 1 || Rank == 2))
  void show(const Slice<T, Rank>& buffer, std::string_view name = {}) {
    show_argument(Args::describe(buffer), name);
  }

 protected:
  ~Lab() = default;

  template <class... X>
  static auto list(X&... arguments) {
    return Args::list(arguments...);
  }

  /// A buffer of any type.
  struct Kept {
    virtual ~Kept() = default;
    virtual detail::Argument argument() const = 0;
  };
  using Maker = detail::FunctionRef<std::unique_ptr<Kept>()>;

  /// What is kept under `name` if it has this type and shape, and otherwise what `make` returns.
  virtual Kept& keep(std::string_view name, detail::ElementType element, std::span<const std::size_t> extents,
                     Maker make) = 0;
  virtual void run_list(const Kernel& kernel, detail::Arguments arguments) = 0;
  virtual void show_sweep(const TuneReport& report) = 0;
  virtual void show_argument(const detail::Argument& buffer, std::string_view name) = 0;

 private:
  template <class T, std::size_t Rank>
  struct KeptBuffer final : Kept {
    explicit KeptBuffer(const Shape<Rank>& shape) : buffer(shape) {}
    detail::Argument argument() const override { return Args::describe(buffer); }

    Buffer<T, Rank> buffer;
  };

  template <class T, std::size_t Rank, class Prepare>
  Buffer<T, Rank>& find(std::string_view name, const Shape<Rank>& shape, const Prepare& prepare) {
    Kept& kept = keep(name, detail::element_of<T>(), shape, [&] {
      auto made = std::make_unique<KeptBuffer<T, Rank>>(shape);
      prepare(made->buffer);
      return made;
    });
    return static_cast<KeptBuffer<T, Rank>&>(kept).buffer;
  }

  template <class T, std::size_t Rank, class Fill, class... Outer>
  static void fill_axes(T*& next, const Shape<Rank>& shape, Fill& fill, Outer... outer) {
    if constexpr (sizeof...(Outer) == Rank) {
      static_assert(std::invocable<Fill&, Outer...>, "`fill` takes one std::size_t for each axis");
      *next++ = static_cast<T>(fill(outer...));
    } else {
      const std::size_t extent = shape[sizeof...(Outer)];
      for (std::size_t i = 0; i < extent; ++i) fill_axes(next, shape, fill, outer..., i);
    }
  }
};

}  // namespace sublet

/// The one function that an experiment's file defines.
extern "C" SUBLET_API void experiment(sublet::Lab& lab);
