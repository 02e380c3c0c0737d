// Functions that a kernel calls and Sublet has not traced. But for the host's function, they are plain data.
#pragma once

#include <string>
#include <sublet/detail/foreign.hpp>
#include <vector>

#include "ir/program.hpp"

namespace sublet::detail {

struct ForeignCode {
  struct File {
    /// For messages only.
    std::string name;
    std::string text;
  };

  bool is_bitcode = false;
  bool for_cpu = false, for_nvidia = false, for_amd = false;
  /// The bitcode; or the source, and then all that it includes, each by the name that `header_name` gives.
  std::vector<File> files{};
  /// Lines of `#define`.
  std::string defines{};
  /// Covers all but the files' names.
  Digest digest{};

  static std::string header_name(std::size_t file) { return "__sublet_file" + std::to_string(file); }
};

struct ForeignFunction {
  std::string name;
  ForeignType result;
  std::vector<ForeignType> parameters;
  std::vector<std::shared_ptr<const ForeignCode>> codes;
  /// Covers all of the above. No image depends on `host`, which is bound when the image is loaded.
  Digest digest{};
  /// May be empty.
  HostFunction host{};
};

/// Of a function's arguments together, and of its result.
inline constexpr std::size_t most_foreign_words = 128;

inline std::size_t words_of(const ForeignType& value) { return value.size / value.word; }
std::size_t argument_words(const ForeignFunction& function);
/// A scalar's own type, or an integer for a struct.
Type word_type(const ForeignType& value);

/// Adds nothing if there are none, so other kernels keep their digests.
void add_to(Hasher& hasher, const ForeignFunctions& functions);

/// "drag(float, struct of 12 bytes) -> float"
std::string signature_of(const ForeignFunction& function);
/// `CompileError in foreign function "name": `, and so on.
std::string heading(std::string_view error, const ForeignFunction& function);

namespace ir {

/// The immediate of a `foreign`. A call is one operation for each word of its result, so that every value of
/// the IR stays a scalar. The compiler merges them again.
struct ForeignCall {
  /// An index into `Program::foreign`, or `Module::foreign`.
  std::uint32_t function = 0;
  std::uint32_t word = 0;

  static ForeignCall of(const Op& op) {
    return {static_cast<std::uint32_t>(op.immediate), static_cast<std::uint32_t>(op.immediate >> 32)};
  }
  Bits immediate() const { return Bits{word} << 32 | function; }
};

/// Makes the calls among `ops`, which index `from`, index `to`. That gains what it lacks, in order of use.
void move_calls(std::span<Op> ops, const ForeignFunctions& from, ForeignFunctions& to);

/// The value of a `foreign` by its host function. `operand` gives the bits of a value.
Bits call_on_host(const ForeignFunctions& functions, const Op& call, FunctionRef<Bits(Value)> operand);

}  // namespace ir
}  // namespace sublet::detail
