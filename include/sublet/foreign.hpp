// Calls from a kernel to functions that exist already, as CUDA or HIP source or as LLVM bitcode.
//
//   const foreign::Function<float(float, float)> drag("drag", foreign::source_file("air.cuh"), host_drag);
//   ... parallel_for(v.size(), [&](Index i) { force[i] = drag(v[i], 0.47f); });
#pragma once

#include <filesystem>
#include <string>
#include <sublet/detail/foreign.hpp>
#include <sublet/struct.hpp>
#include <vector>

namespace sublet::foreign {

/// Whose GPUs some source is for.
enum class Dialect : std::uint8_t { both = 0, cuda = 1, hip = 2 };

struct SourceOptions {
  /// Searched by `#include`, after the including file's own folder.
  std::vector<std::filesystem::path> include_folders{};
  /// "NAME" or "NAME=value".
  std::vector<std::string> defines{};
  Dialect dialect = Dialect::both;
};

/// Source, with all that it includes, or bitcode. It is read when this is made, and copies share it.
class Code {
  friend struct detail::Inside;
  explicit Code(std::shared_ptr<const detail::ForeignCode> code) : handle_(std::move(code)) {}

  std::shared_ptr<const detail::ForeignCode> handle_;
};

SUBLET_API Code source(std::string_view text, const SourceOptions& options = {},
                       detail::Location where = detail::Location::current());
SUBLET_API Code source_file(const std::filesystem::path& path, const SourceOptions& options = {});
/// LLVM's bitcode or its textual IR. The target triple in it says which devices it is for.
SUBLET_API Code bitcode(std::span<const std::byte> bytes,
                        detail::Location where = detail::Location::current());
SUBLET_API Code bitcode_file(const std::filesystem::path& path);

/// One `Code`, or several in braces. A target takes the first that is for it.
class Codes {
 public:
  Codes(const Code& code) : Codes({code}) {}
  Codes(std::initializer_list<Code> codes) {
    for (const Code& code : codes) handle_.push_back(detail::Inside::handle(code));
  }

 private:
  friend struct detail::Inside;
  std::vector<std::shared_ptr<const detail::ForeignCode>> handle_;
};

template <class Signature>
class Function;

/// A function whose result depends on its arguments alone, and which changes nothing. `name` is what the code
/// calls it, such as "physics::drag<float>". `host` stands for it on the CPU, on `check` and on the
/// simulators, and may be called from many threads at once.
template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
  static_assert(sizeof...(Parameters) > 0, "a pure function with no parameters is a constant");
  static_assert(detail::Storable<Result> && (detail::PassedByValue<Parameters> && ...),
                "a foreign function takes and returns numbers, bools and plain structs, and never memory; "
                "give an enum as its underlying integer");

 public:
  Function(std::string_view name, const Codes& codes) : function_(declare(name, codes, nullptr)) {}
  template <class Host>
    requires std::is_invocable_r_v<Result, const Host&, Parameters...>
  Function(std::string_view name, const Codes& codes, Host host)
      : function_(declare(name, codes,
                          detail::on_words<Result, std::remove_cvref_t<Parameters>...>(std::move(host)))) {}
  /// Picks one of several overloads.
  Function(std::string_view name, const Codes& codes, Result (*host)(Parameters...))
      : function_(declare(name, codes, detail::on_words<Result, std::remove_cvref_t<Parameters>...>(host))) {}

  Val<Result> operator()(const Val<std::remove_cvref_t<Parameters>>&... arguments,
                         detail::Location where = detail::Location::current()) const {
    return detail::value<Result>(
        detail::trace::call(function_, std::array{detail::Inside::handle(arguments)...}, where));
  }

 private:
  static auto declare(std::string_view name, const Codes& codes, detail::HostFunction host) {
    return detail::declare_foreign(name, detail::Inside::handle(codes), detail::foreign_type<Result>,
                                   std::array{detail::foreign_type<std::remove_cvref_t<Parameters>>...},
                                   std::move(host));
  }

  std::shared_ptr<const detail::ForeignFunction> function_;
};

template <class Result, class... Parameters>
Function(std::string_view, const Codes&, Result (*)(Parameters...)) -> Function<Result(Parameters...)>;

}  // namespace sublet::foreign
