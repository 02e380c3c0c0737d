// Reducers and scans.
//
// A reducer is declared before a loop, fed in it and read after it; its result stays on the device. It
// gives the same bits on every run with one device and schedule.
#pragma once

#include <sublet/view.hpp>

namespace sublet {
namespace detail {

template <Arithmetic T, Reduction Kind>
class Reducer {
  static constexpr bool has_index = Kind == Reduction::min_loc || Kind == Reduction::max_loc;

 public:
  Reducer(Location where = Location::current()) : handle_(trace::reducer(Kind, type_of<T>(), where)) {}
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;

  void operator+=(Located<T> x)
    requires(Kind == Reduction::sum)
  {
    add(x);
  }
  void add(Located<T> x)
    requires(!has_index)
  {
    trace::feed(handle_, x.handle, {}, x.where);
  }
  void add(Located<T> x, Subscript index)
    requires has_index
  {
    trace::feed(handle_, x.handle, index.handle, x.where);
  }

  /// With nothing fed: 0 for a sum, else the far end of the type's range, which is infinite if it can be.
  Val<T> value(Location where = Location::current()) const {
    return detail::value<T>(trace::reduced_value(handle_, type_of<T>(), where));
  }
  /// The lowest index that was fed with `value()`, or -1 if there is none.
  Index index(Location where = Location::current()) const
    requires has_index
  {
    return detail::value<std::int64_t>(trace::reduced_index(handle_, where));
  }

 private:
  Handle handle_;
};

}  // namespace detail

template <class T>
using Sum = detail::Reducer<T, detail::Reduction::sum>;
template <class T>
using Min = detail::Reducer<T, detail::Reduction::min>;
template <class T>
using Max = detail::Reducer<T, detail::Reduction::max>;
template <class T>
using MinLoc = detail::Reducer<T, detail::Reduction::min_loc>;
template <class T>
using MaxLoc = detail::Reducer<T, detail::Reduction::max_loc>;

/// `out[i] = in[0] + ... + in[i - 1]`, for each `i` of `in`. The two may be one view.
template <detail::Arithmetic T, class U, detail::Borrow Kind>
  requires detail::Widens<U, T>
void exclusive_scan(const detail::View<U, 1, Kind>& in, const Mut<T>& out,
                    detail::Location where = detail::Location::current()) {
  detail::trace::scan(detail::ScanKind::exclusive, detail::Inside::handle(in), detail::Inside::handle(out),
                      where);
}

/// `out[i] = in[0] + ... + in[i]`, for each `i` of `in`. The two may be one view.
template <detail::Arithmetic T, class U, detail::Borrow Kind>
  requires detail::Widens<U, T>
void inclusive_scan(const detail::View<U, 1, Kind>& in, const Mut<T>& out,
                    detail::Location where = detail::Location::current()) {
  detail::trace::scan(detail::ScanKind::inclusive, detail::Inside::handle(in), detail::Inside::handle(out),
                      where);
}

}  // namespace sublet
