// Complex values. `std::complex` is known by its members, which spares every program the header <complex>.
#pragma once

#include <sublet/value.hpp>

namespace sublet {
namespace detail {

/// A real part and then an imaginary one.
template <class C>
concept Complex = Floating<typename C::value_type> && sizeof(C) == 2 * sizeof(typename C::value_type) &&
                  PlainStruct<C> && requires(const C& z) { C(z.real(), z.imag()); };

template <class X, class C>
concept PartOf = Complex<C> && Fits<X, typename C::value_type>;

template <class S>
class ComplexFunctions {};

/// Only a complex argument finds these functions, so they add no name to a program. Those that need
/// math.hpp find it in the same way.
template <Complex C>
class ComplexFunctions<C> {
  using T = typename C::value_type;
  using Z = Val<C>;

 public:
  Val<T> real() const { return part(0); }
  Val<T> imag() const { return part(1); }

  friend Val<T> real(const Z& z) { return z.real(); }
  friend Val<T> imag(const Z& z) { return z.imag(); }
  friend Z conj(const Z& z) { return {z.real(), -z.imag()}; }
  /// The square of the magnitude.
  friend Val<T> norm(const Z& z) { return z.real() * z.real() + z.imag() * z.imag(); }
  friend Val<T> abs(const Z& z) { return hypot(z.real(), z.imag()); }
  friend Val<T> arg(const Z& z) { return atan2(z.imag(), z.real()); }
  friend Z exp(const Z& z) { return exp(z.real()) * Z(cos(z.imag()), sin(z.imag())); }

  friend Z operator+(const Z& z) { return z; }
  friend Z operator-(const Z& z) { return {-z.real(), -z.imag()}; }
  friend Val<bool> operator==(const Z& a, const Z& b) { return a.real() == b.real() && a.imag() == b.imag(); }
  friend Val<bool> operator!=(const Z& a, const Z& b) { return !(a == b); }

  friend Z operator+(const Z& a, const Z& b) { return {a.real() + b.real(), a.imag() + b.imag()}; }
  friend Z operator-(const Z& a, const Z& b) { return {a.real() - b.real(), a.imag() - b.imag()}; }
  friend Z operator*(const Z& a, const Z& b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }
  /// The divisor is scaled first, since its own `norm` may overflow or vanish.
  friend Z operator/(const Z& a, const Z& b) {
    const Val<T> scale =
        apply<T>(Operation::max, apply<T>(Operation::abs, b.real()), apply<T>(Operation::abs, b.imag()));
    const Z unit = b / scale;
    return a * (conj(unit) / norm(unit)) / scale;
  }

  // A real operand is not made complex, which would cost time, and turn an infinite part into NaN.
  // clang-format off
  template <Fits<T> X> friend Z operator+(const Z& z, const X& x) { return {z.real() + x, z.imag()}; }
  template <Fits<T> X> friend Z operator+(const X& x, const Z& z) { return z + x; }
  template <Fits<T> X> friend Z operator-(const Z& z, const X& x) { return {z.real() - x, z.imag()}; }
  template <Fits<T> X> friend Z operator-(const X& x, const Z& z) { return {x - z.real(), -z.imag()}; }
  template <Fits<T> X> friend Z operator*(const Z& z, const X& x) { return {z.real() * x, z.imag() * x}; }
  template <Fits<T> X> friend Z operator*(const X& x, const Z& z) { return z * x; }
  template <Fits<T> X> friend Z operator/(const Z& z, const X& x) { return {z.real() / x, z.imag() / x}; }
  // clang-format on

 private:
  Val<T> part(std::size_t index) const {
    const Handle whole = Inside::handle(static_cast<const StructExpression<C>&>(*this));
    return value<T>(
        trace::scalar_from(trace::member(whole, index * sizeof(T), struct_layout<T>(), {}), type_of<T>()));
  }
};

}  // namespace detail

// A complex number of the host beside a traced real one.
#define SUBLET_MIXED(op)                         \
  template <detail::Complex C, detail::Traced X> \
    requires detail::PartOf<X, C>                \
  Val<C> operator op(const C& z, const X& x) {   \
    return Val<C>(z) op x;                       \
  }                                              \
  template <detail::Complex C, detail::Traced X> \
    requires detail::PartOf<X, C>                \
  Val<C> operator op(const X& x, const C& z) {   \
    return x op Val<C>(z);                       \
  }
SUBLET_MIXED(+)
SUBLET_MIXED(-)
SUBLET_MIXED(*)
SUBLET_MIXED(/)
#undef SUBLET_MIXED

}  // namespace sublet
