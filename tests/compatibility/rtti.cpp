// A struct is the same type, and no other, in code with RTTI and in code without.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "rtti.hpp"

#include <doctest/doctest.h>

TEST_CASE("structs keep their identity without RTTI") {
  sublet::Buffer<Pair> pairs(std::vector<Pair>{{1, 10}});
  const Part with = with_rtti(pairs), without = without_rtti(pairs);
  CHECK(with.on_pairs.ir() == without.on_pairs.ir());

  CHECK(refusal_of(with.on_pairs, without.pairs).empty());
  CHECK(refusal_of(without.on_pairs, with.pairs).empty());
  CHECK(refusal_of(without.on_pairs, without.pairs).empty());
  CHECK(pairs.read()[0].second == 13);

  CHECK(refusal_of(without.on_private_pairs, without.private_pairs).empty());
  const auto refuses = [](const sublet::Kernel& kernel, const sublet::Args& arguments, const char* words) {
    return refusal_of(kernel, arguments).find(words) != std::string::npos;
  };
  CHECK(refuses(without.on_pairs, without.private_pairs,
                "is Mut<Pair>, but it was given a buffer of (anonymous namespace)::PrivatePair"));
  CHECK(refuses(with.on_private_pairs, without.private_pairs, "but it was given"));
}
