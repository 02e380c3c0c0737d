// A small kernel and its arguments, as plain data. The library runs it, and so does a model that shares no
// code with the library.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace fuzz::small {

using Int = std::int64_t;
__extension__ using Wide = __int128;

enum class Type : std::uint8_t { i64, u64, i32, u32, i8, u8 };

/// Calls `visit` with a zero of the type.
template <class Visit>
auto with_type(Type type, const Visit& visit) {
  switch (type) {
    case Type::u64: return visit(std::uint64_t{});
    case Type::i32: return visit(std::int32_t{});
    case Type::u32: return visit(std::uint32_t{});
    case Type::i8: return visit(std::int8_t{});
    case Type::u8: return visit(std::uint8_t{});
    default: return visit(Int{});
  }
}

/// An int64 or a condition. No term can fault, or depends on what the kernel writes.
struct Term {
  enum class Kind : std::uint8_t {
    // What `number` means to each is in brackets.
    number,        ///< [itself]
    scalar,        ///< [position in `Arguments::scalars`]
    rounded,       ///< [0 for the floor, 1 for the ceiling] of a floating multiply-add
    empty_extent,  ///< [axis] of the buffer that has no elements
    view_extent,   ///< [position in `Sketch::views`] on its first axis
    row_length,    ///< [itself], as the extent of a reshaped buffer
    index,         ///< [how many indices the loops around it have before this one]
    entry,         ///< of `x`, at its operand; 0 if there is none
    select,
    both,
    either,
    // These cast their two operands to `type`, and a numerical result back to int64.
    less,
    less_equal,
    equal,
    unequal,
    add,
    sub,
    mul,
    div,
    rem,
    min,
    max,
    bit_and,
    bit_or,
    shl,
    shr,
  };

  Kind kind = Kind::number;
  Int number = 0;
  std::vector<Term> operands{};
  Type type = Type::i64;

  bool operator==(const Term&) const = default;
};

inline Term number(Int value) { return {Term::Kind::number, value}; }
inline Term apply(Term::Kind kind, const Term& a, const Term& b, Type type = Type::i64) {
  return {kind, 0, {a, b}, type};
}
inline Term operator+(const Term& a, const Term& b) { return apply(Term::Kind::add, a, b); }
inline Term operator-(const Term& a, const Term& b) { return apply(Term::Kind::sub, a, b); }
inline Term operator*(const Term& a, const Term& b) { return apply(Term::Kind::mul, a, b); }

struct Span {
  Term begin{}, end{}, step = number(1);

  bool operator==(const Span&) const = default;
};

struct Pair {
  int low, high;
};
struct Record {
  int head;
  Pair pair;
  Pair pairs[2];
  union {
    Pair overlay;
    int words[2];
  };
};

/// Where a view starts: a buffer of ints, or a field of the buffer of records. The last two overlap.
enum class Root : std::uint8_t {
  y,
  z,
  head,
  pair_low,
  pair_high,
  pairs_low,
  pairs_high,
  overlay_high,
  words
};

inline bool is_one_member(Root root) {
  return (root >= Root::head && root <= Root::pair_high) || root == Root::overlay_high;
}

/// A position in `Arguments::lists`. That list may itself be reached through another.
struct List {
  std::size_t which = 0;
  std::optional<std::size_t> through{};

  bool operator==(const List&) const = default;
};

struct View {
  struct Step {
    /// The last three add an axis. Only `through` may follow them.
    enum class Kind : std::uint8_t { slice, strided, through, reshape, chunks, segments };
    Kind kind{};
    /// Of a slice. Its step also serves `strided`, and is the length of a row of `reshape` or `chunks`.
    Span span{};
    List list{};

    bool operator==(const Step&) const = default;
  };
  /// How a root that is one int of each record is reached.
  enum class Spelling : std::uint8_t {
    field_first,
    field_last,  ///< after the steps
    whole,       ///< as a member of the element; a write stores the whole record
  };

  Root root{};
  std::vector<Step> steps{};
  std::size_t rank = 1;
  Spelling spelling{};
};

/// Each item keeps a sum. A read adds to it, and a write stores it.
struct Statement {
  enum class Kind : std::uint8_t { read, write, when, unless, serial, brief, items, groups, phase };
  /// A `brief` loop is a serial one that breaks after this many rounds.
  static constexpr int brief_rounds = 4;

  Kind kind{};
  /// Of an access.
  std::size_t view = 0;
  /// Its subscripts, or the condition of a branch.
  std::vector<Term> terms{};
  /// Of a loop.
  std::vector<Span> axes{};
  std::vector<Statement> body{};

  bool is_access() const { return kind <= Kind::write; }
  bool is_parallel() const { return kind >= Kind::items; }
};

struct Arguments {
  static constexpr Int constant = 2;
  static constexpr std::size_t record_words = sizeof(Record) / sizeof(int);

  /// The one at `constant` is a `Const`.
  std::array<Int, 3> scalars{};
  /// The a, b and c of a * b + c.
  std::array<double, 3> floats{};
  std::array<Int, 2> empty_shape{};
  /// Its size is a multiple of 4.
  std::vector<Int> x;
  std::array<std::vector<int>, 2> lists;
  std::vector<int> y, z;
  /// As `record_words` ints each.
  std::vector<int> records;
};

struct Sketch {
  Arguments arguments;
  std::vector<View> views;
  std::vector<Statement> body;
};

}  // namespace fuzz::small
