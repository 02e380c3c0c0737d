// Compiles a launch's code ahead of time.
#include <algorithm>
#include <sublet/detail/strided.hpp>

#include "runtime/api/resolve.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/process/background.hpp"
#include "support/definition.hpp"
#include "support/floating_environment.hpp"

namespace sublet {
namespace detail {
namespace {

/// All of some arguments that can decide a launch's variant. It outlives them, and the application's memory.
class KeptArguments {
 public:
  explicit KeptArguments(Arguments given) : arguments_(given.begin(), given.end()), kept_(given.size()) {
    for (std::size_t k = 0; k < given.size(); ++k) keep(arguments_[k], kept_[k]);
  }
  KeptArguments(const KeptArguments&) = delete;
  KeptArguments& operator=(const KeptArguments&) = delete;

  Arguments get() const { return arguments_; }

 private:
  struct Kept {
    Part part;
    std::vector<std::size_t> extents;
    Bytes bytes;
    StridedPart strided;
  };

  static void keep(Argument& argument, Kept& kept) {
    kept.extents.assign(argument.extents.begin(), argument.extents.end());
    argument.extents = kept.extents;
    if (argument.part != nullptr) {
      kept.part = *argument.part;
      // Its owner relies on the end of its last handle to end Sublet's use of the memory.
      if (kept.part.storage->kind() == Storage::Kind::wrapped) kept.part.storage = kept.part.storage->alias();
      argument.part = &kept.part;
    } else if (is_value(argument) || is_integer(argument.element.type)) {
      // Of other vectors only the address and the size matter. Integers may be a list that settles checks.
      argument.host = copy_with_alignment(argument.host, kept.bytes);
    }
    if (argument.kind != Argument::Kind::strided) return;
    kept.strided = {StridedPart::of(argument).lattice, argument.part == nullptr, kept.part, argument.host};
    argument = kept.strided.as_argument(argument.element, argument.writable);
  }

  static std::span<std::byte> copy_with_alignment(std::span<const std::byte> from, Bytes& to) {
    constexpr std::size_t vector_bytes = 16;
    const auto address = [](const std::byte* first) { return reinterpret_cast<std::uintptr_t>(first); };
    to.resize(from.size() + vector_bytes);
    const auto copy =
        std::span(to).subspan((address(from.data()) - address(to.data())) % vector_bytes, from.size());
    std::ranges::copy(from, copy.begin());
    return copy;
  }

  std::vector<Argument> arguments_;
  std::vector<Kept> kept_;
};

void prepare(DeviceState& device, const Kernel& kernel, Arguments arguments) {
  const DefaultFloatingEnvironment environment;
  const KernelRef resolved = resolve(device, kernel, arguments, Occasion::recording);
  // Not one of the kernel's idle launches, whose memos the application's own launches want.
  Launch launch(resolved.state);
  launch.bind(device, resolved, arguments, Occasion::recording);
  {
    const StorageLocks locks(launch.arguments().storages());
    launch.assess(ListPolicy::rely);
  }
  launch.compile();
}

Task& task_of(const std::shared_ptr<Task>& task) {
  if (!task) throw ArgumentError("ArgumentError: the preparation has been moved from");
  return *task;
}

}  // namespace
}  // namespace detail

Device::Preparation Device::prepare_list(const Kernel& kernel, detail::Arguments arguments) const {
  detail::refuse_forked_child();
  const detail::DefaultFloatingEnvironment environment;
  detail::BoundArguments().bind(*detail::Definition::of(kernel), arguments);
  const auto kept = std::make_shared<const detail::KeptArguments>(arguments);
  return Preparation(detail::Task::start(
      [device = state_, kernel, kept] { detail::prepare(*device, kernel, kept->get()); }));
}

bool Device::Preparation::is_ready() const { return detail::task_of(task_).is_done(); }

void Device::Preparation::wait() const { detail::task_of(task_).wait(); }

}  // namespace sublet
