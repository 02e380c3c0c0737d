// rtti_part.cpp is compiled twice into one program: with RTTI and without.
#pragma once

#include <sublet/sublet.hpp>

struct Pair {
  int first, second;
};

/// A kernel that adds `first` to `second`, and arguments for it.
struct Part {
  sublet::Kernel on_pairs, on_private_pairs;
  sublet::Args pairs, private_pairs;
};

Part with_rtti(sublet::Buffer<Pair>& pairs);
Part without_rtti(sublet::Buffer<Pair>& pairs);
/// Launches in the part that has no RTTI, and returns the message of the `ArgumentError` that it catches.
std::string refusal_of(const sublet::Kernel& kernel, const sublet::Args& arguments);
