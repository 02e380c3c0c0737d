// Measuring, describing and listing the variant of a kernel that a launch would use, for the lab.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <sublet/compile.hpp>
#include <sublet/detail/member.hpp>
#include <sublet/detail/resources.hpp>
#include <sublet/device.hpp>
#include <vector>

namespace sublet::detail {

struct Line {
  std::string file{};
  std::uint32_t number = 0;

  bool operator==(const Line&) const = default;
};

/// A kernel with all else that makes its code what it is.
struct Version {
  /// With the schedule that a launch would give it.
  Kernel kernel;
  /// Fixed or tuned; empty for the default.
  Schedule schedule{};
  /// The arguments for its `Const` parameters, by position.
  std::map<std::size_t, Argument> constants{};
  /// Equal for two versions just if the three above are, wherever they stand in the source.
  std::string digest{};
  /// Where it stands: the lines of its statements.
  std::vector<Line> lines{};
};

SUBLET_API std::vector<Line> lines_of(const Kernel& kernel);
/// Throws what a launch would throw before running.
SUBLET_API Version version_of(const Device& device, const Kernel& kernel, Arguments arguments);

/// Floating operations. A multiply-add is two, and any other operation or function is one.
struct Flops {
  double all = 0;
  /// Those of them that are in `double`; and those that are divisions or math functions.
  double doubles = 0, costly = 0;
};

struct Profile {
  /// A parallel loop, or the serial code between two.
  struct Stage {
    Line line{};
    bool is_loop = true;
    /// Of the kernel's time.
    double share = 0;
    /// A sentence at a time.
    std::vector<std::string> schedule{};
  };
  /// A check that runs on the device, with a subject such as `axis 0 of parameter "x"`.
  struct Check {
    Line line{};
    std::string subject{};

    bool operator==(const Check&) const = default;
  };
  /// An access whose neighbours in time or in a warp are a cache line or more apart.
  struct Stride {
    Line line{};
    std::string parameter{};
    bool writes = false;
    /// The serial loop whose rounds are the neighbours. With none, items are.
    std::optional<Line> loop{};

    bool operator==(const Stride&) const = default;
  };
  /// A `Mut` parameter.
  struct Output {
    std::size_t position = 0;
    std::string name{};
    /// The span that the launch may write.
    std::size_t bytes = 0;
  };

  /// Of the one launch that was watched.
  std::chrono::duration<double> time{};
  /// The spans of the arguments that are read, plus those that are written.
  std::size_t bytes = 0;
  /// Missing if the data decides how often some of them run.
  std::optional<Flops> flops{};
  bool uses_matrix_units = false;
  std::optional<Resources> resources{};
  std::vector<Stage> stages{};
  std::vector<Check> checks{};
  std::vector<Stride> strides{};
  std::vector<Output> outputs{};

  struct Code {
    std::string language{};
    /// With `.file` and `.loc` directives, or with `#line`.
    std::string text{};
  };
  /// Compiles it again, with its C++ lines. It needs the arguments no longer. Empty for the interpreter.
  std::function<Code()> list{};
};

/// Runs versions of a kernel on one set of scratch copies of what they write. They are named by their places
/// in the list. Each call throws what a launch and a wait would.
class SUBLET_API Bench {
 public:
  /// Whether a version that was made for other arguments passes the tests of a launch on these.
  static bool accepts(const Device& device, const Version& version, Arguments arguments);

  Bench(const Device& device, std::span<const Version> versions, Arguments arguments);
  ~Bench();

  /// Watches a launch from the caller's data.
  Profile profile(std::size_t version);
  /// The time for one launch of a batch, which is sized from what a launch is `expected` to take.
  std::chrono::duration<double> sample(std::size_t version, std::chrono::duration<double> expected);

  /// Gives the copies the caller's data again.
  void restore();
  /// Times one launch, on the copies as they are.
  std::chrono::duration<double> launch(std::size_t version);
  /// The copy of an argument that some version writes.
  const Argument& copy(std::size_t position) const;
  /// The scalars of its elements that any version reaches.
  std::vector<Member> members(std::size_t position) const;

  enum class Dependence : std::uint8_t {
    none,     ///< it reads none of its outputs
    reads,    ///< though perhaps only what it has written itself
    iterates  ///< it also has a `while_loop`, which may not end on other data
  };
  Dependence dependence(std::size_t version) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// `Device::launch` and `Device::sync`, for arguments whose types are gone.
SUBLET_API void launch_and_wait(const Device& device, const Kernel& kernel, Arguments arguments);

enum class Listing : std::uint8_t { ir, llvm, assembly, source };

/// The code for these arguments, on `target` or else on the device. Only `source` needs a GPU target.
SUBLET_API std::string listing(const Device& device, const Kernel& kernel, Arguments arguments, Listing form,
                               const std::optional<Target>& target);

}  // namespace sublet::detail
