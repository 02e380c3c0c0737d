#include "rtti.hpp"

using namespace sublet;

namespace {

/// Each of the two parts has its own, with one name and size.
struct PrivatePair {
  int first, second;
};

template <class T>
Kernel adder() {
  return Kernel("adder", [](Mut<T> x) {
    parallel_for(x.size(), [&](Index i) { x.field(&T::second)[i] += x.field(&T::first)[i]; });
  });
}

Part make_part(Buffer<Pair>& pairs) {
  return {adder<Pair>(), adder<PrivatePair>(), Args().add(pairs), Args().add(Buffer<PrivatePair>(4))};
}

}  // namespace

#ifdef __cpp_rtti
Part with_rtti(Buffer<Pair>& pairs) { return make_part(pairs); }
#else
Part without_rtti(Buffer<Pair>& pairs) { return make_part(pairs); }

std::string refusal_of(const Kernel& kernel, const Args& arguments) try {
  Device::open("check").launch(kernel, arguments);
  return "";
} catch (const ArgumentError& error) {
  return error.what();
}
#endif
