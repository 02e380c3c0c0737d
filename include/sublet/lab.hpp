// What an experiment sees of `sublet lab`, which runs it again at each save.
#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>
#include <sublet/sublet.hpp>
#include <typeinfo>

namespace sublet {

/// The device and the named buffers, which outlive each version of an experiment.
class SUBLET_API Lab {
 public:
  /// A result agrees with its reference if |result - reference| <= absolute + relative * |reference|.
  struct Tolerance {
    /// By default it suits the type, and is 0 for integers.
    std::optional<double> relative{};
    /// By default `relative` times the mean magnitude of the reference.
    std::optional<double> absolute{};
  };

  /// Kernels in braces, or a vector of them.
  struct Kernels : std::span<const Kernel> {
    Kernels(std::initializer_list<Kernel> kernels) : span(kernels.begin(), kernels.size()) {}
    Kernels(const std::vector<Kernel>& kernels) : span(kernels) {}
  };

  virtual Device device() const = 0;

  /// The buffer of this name. It starts as zeros, and is made anew only if its type or shape changes.
  template <class T, std::size_t Rank = 1>
  Buffer<T, Rank>& buffer(std::string_view name, const std::type_identity_t<Shape<Rank>>& shape) {
    return find<T, Rank>(name, shape, Origin::zeros, [](Buffer<T, Rank>&) {});
  }
  /// The same, but its elements start as `fill(i, j, ...)`, with one index for each axis. It starts again
  /// after an edit that makes `fill` give other values.
  template <class T, std::size_t Rank = 1, class Fill>
  Buffer<T, Rank>& buffer(std::string_view name, const std::type_identity_t<Shape<Rank>>& shape, Fill fill) {
    const Origin origin = std::is_empty_v<Fill> ? Origin::fill : Origin::capturing_fill;
    return find<T, Rank>(name, shape, origin, [&](Buffer<T, Rank>& buffer) {
      const auto view = buffer.write();
      T* next = view.data();
      fill_axes(next, shape, fill);
    });
  }

  /// A buffer of what a .npy file or a PNG holds now. A relative path starts at the experiment's folder.
  template <class T, std::size_t Rank = 1>
    requires detail::Scalar<T> || detail::Complex<T>
  Buffer<T, Rank>& load(const std::filesystem::path& file) {
    Kept& kept = load_file(file, detail::element_of<T>(), Rank, [](std::span<const std::size_t> extents) {
      std::array<std::size_t, Rank> shape{};
      std::ranges::copy(extents, shape.begin());
      return std::make_unique<KeptBuffer<T, Rank>>(shape);
    });
    return static_cast<KeptBuffer<T, Rank>&>(kept).buffer;
  }
  /// Writes a .npy file or a PNG, as the name's ending says.
  template <class T, std::size_t Rank>
    requires detail::Scalar<std::remove_const_t<T>> || detail::Complex<std::remove_const_t<T>>
  void save(const Slice<T, Rank>& buffer, const std::filesystem::path& file) {
    save_file(Args::describe(buffer), file);
  }

  /// Times the kernel on scratch copies, launches it once on the arguments themselves, and reports.
  template <class... X>
  void run(const Kernel& kernel, X&&... arguments) {
    run_list(kernel, list(arguments...));
  }

  /// Times the kernels in turns, and holds the results of each against those of the first, which alone is
  /// launched on the arguments themselves. Returns whether all agree.
  template <class... X>
  bool compare(Kernels kernels, X&&... arguments) {
    return compare_list({}, kernels, list(arguments...));
  }
  template <class... X>
  bool compare(const Tolerance& tolerance, Kernels kernels, X&&... arguments) {
    return compare_list(tolerance, kernels, list(arguments...));
  }

  /// Holds a buffer or a vector against a reference: another of them, a number for all elements, or a
  /// function of one index for each axis. Returns whether they agree.
  template <class Values, class Reference>
  bool expect(const Values& values, Reference&& reference, const Tolerance& tolerance = none(),
              detail::Location where = detail::Location::current()) {
    const detail::Argument actual = Args::describe(values);
    if constexpr (requires { reference.size(); } || std::is_array_v<std::remove_cvref_t<Reference>> ||
                  detail::Scalar<std::remove_cvref_t<Reference>>) {
      return expect_argument(actual, Args::describe(std::as_const(reference)), tolerance, where);
    } else if constexpr (requires { values.shape(); }) {
      return expect_function(actual, values.shape(), reference, tolerance, where);
    } else {
      return expect_function(actual, Shape<1>(std::size(values)), reference, tolerance, where);
    }
  }
  template <class Values, detail::Scalar T>
  bool expect(const Values& values, std::initializer_list<T> reference, const Tolerance& tolerance = none(),
              detail::Location where = detail::Location::current()) {
    return expect_argument(Args::describe(values), Args::describe(reference), tolerance, where);
  }

  /// `Device::tune`, with the sweep shown as a table and saved as a chart. Later runs use the winner.
  template <class... X>
  TuneReport tune(const Kernel& kernel, X&&... arguments) {
    return tune(TuneOptions{}, kernel, arguments...);
  }
  template <class... X>
  TuneReport tune(const TuneOptions& options, const Kernel& kernel, X&&... arguments) {
    note_arguments(kernel, list(arguments...));
    TuneReport report = device().tune(options, kernel, arguments...);
    show_sweep(report);
    return report;
  }

  /// Saves a PNG beside the experiment: a line for one axis, a heat map for two, and an image for three, of
  /// which the last or the first holds the channels. The picture is named after the buffer, unless it is
  /// given a `name`.
  template <class T, std::size_t Rank>
    requires(detail::Scalar<std::remove_const_t<T>> && Rank >= 1 && Rank <= 3)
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
  enum class Origin : std::uint8_t { zeros, fill, capturing_fill };

  /// What is kept under `name` if it has this type, shape and fill, and otherwise what `make` returns.
  virtual Kept& keep(std::string_view name, detail::ElementType element, std::span<const std::size_t> extents,
                     Origin origin, Maker make) = 0;
  virtual void run_list(const Kernel& kernel, detail::Arguments arguments) = 0;
  virtual bool compare_list(const Tolerance& tolerance, Kernels kernels, detail::Arguments arguments) = 0;
  virtual bool expect_argument(const detail::Argument& values, const detail::Argument& reference,
                               const Tolerance& tolerance, detail::Location where) = 0;
  /// So that messages about the kernel can name its buffers.
  virtual void note_arguments(const Kernel& kernel, detail::Arguments arguments) = 0;
  virtual void show_sweep(const TuneReport& report) = 0;
  virtual void show_argument(const detail::Argument& buffer, std::string_view name) = 0;
  using ShapedMaker = detail::FunctionRef<std::unique_ptr<Kept>(std::span<const std::size_t> extents)>;
  virtual Kept& load_file(const std::filesystem::path& file, detail::ElementType element, std::size_t rank,
                          ShapedMaker make) = 0;
  virtual void save_file(const detail::Argument& buffer, const std::filesystem::path& file) = 0;

 private:
  template <class T, std::size_t Rank>
  struct KeptBuffer final : Kept {
    explicit KeptBuffer(const Shape<Rank>& shape) : buffer(shape) {}
    detail::Argument argument() const override { return Args::describe(buffer); }

    Buffer<T, Rank> buffer;
  };

  template <class T, std::size_t Rank, class Prepare>
  Buffer<T, Rank>& find(std::string_view name, const Shape<Rank>& shape, Origin origin,
                        const Prepare& prepare) {
    Kept& kept = keep(name, detail::element_of<T>(), shape, origin, [&] {
      auto made = std::make_unique<KeptBuffer<T, Rank>>(shape);
      prepare(made->buffer);
      return made;
    });
    return static_cast<KeptBuffer<T, Rank>&>(kept).buffer;
  }

  /// A default argument cannot be `{}` while the class is incomplete.
  static Tolerance none() { return {}; }

  /// The reference keeps its own precision, so that no conversion hides a difference.
  template <std::size_t Rank, class Function, class... Indices>
  bool expect_function(const detail::Argument& values, const Shape<Rank>& shape, Function& reference,
                       const Tolerance& tolerance, detail::Location where, Indices... indices) {
    if constexpr (sizeof...(Indices) < Rank) {
      return expect_function(values, shape, reference, tolerance, where, indices..., std::size_t{});
    } else {
      static_assert(
          std::invocable<Function&, Indices...>,
          "a reference is a buffer, a vector, a number, or a function of one std::size_t for each axis");
      using Result = std::remove_cvref_t<std::invoke_result_t<Function&, Indices...>>;
      using T = std::conditional_t<detail::Scalar<Result> || detail::Complex<Result>, Result, double>;
      Buffer<T, Rank> expected(shape);
      {
        const auto view = expected.write();
        T* next = view.data();
        fill_axes(next, shape, reference);
      }
      return expect_argument(values, Args::describe(expected), tolerance, where);
    }
  }

  template <class T, std::size_t Rank, class Fill, class... Outer>
  static void fill_axes(T*& next, const Shape<Rank>& shape, Fill& fill, Outer... outer) {
    if constexpr (sizeof...(Outer) == Rank) {
      static_assert(std::invocable<Fill&, Outer...>, "`fill` takes one std::size_t for each axis");
      if constexpr (std::invocable<Fill&, Outer...>) *next++ = static_cast<T>(fill(outer...));
    } else {
      const std::size_t extent = shape[sizeof...(Outer)];
      for (std::size_t i = 0; i < extent; ++i) fill_axes(next, shape, fill, outer..., i);
    }
  }
};

}  // namespace sublet

/// The one function that an experiment's file defines.
extern "C" SUBLET_API void experiment(sublet::Lab& lab);
