// The `Lab` that experiments are given: what lasts from one save to the next.
#pragma once

#include <map>
#include <set>
#include <string>
#include <sublet/lab.hpp>
#include <vector>

#include "lab/drawings.hpp"
#include "lab/options.hpp"
#include "lab/runner.hpp"

namespace sublet::tools {

using Experiment = void(Lab&);

class Workbench final : public Lab {
 public:
  /// Opens the device.
  Workbench(LabOptions options, Outbox& outbox);

  /// Starts a save.
  void begin(Source source);
  /// Runs its version of the experiment, and waits for what that has launched.
  Findings::Status conduct(Experiment& version);
  /// Sends the code of one more of its runs, if one is left.
  bool list_next_code();
  /// A message about a kernel, with the user's names in place of arg0, arg1 and so on.
  std::string with_names(std::string_view message) const;

  Device device() const override { return device_; }

 private:
  struct Named {
    std::unique_ptr<Kept> buffer;
    /// The hash of what its fill gave, and the experiment in which that last happened.
    std::optional<std::size_t> filling{};
    std::shared_ptr<const Source> filled_by{};
  };

  Kept& keep(std::string_view name, detail::ElementType element, std::span<const std::size_t> extents,
             Origin origin, Maker make) override;
  void run_list(const Kernel& kernel, detail::Arguments arguments) override;
  bool compare_list(const Tolerance& tolerance, Kernels kernels, detail::Arguments arguments) override;
  bool expect_argument(const detail::Argument& values, const detail::Argument& reference,
                       const Tolerance& tolerance, detail::Location where) override;
  void note_arguments(const Kernel& kernel, detail::Arguments arguments) override;
  void show_sweep(const TuneReport& report) override;
  void show_argument(const detail::Argument& buffer, std::string_view name) override;
  Kept& load_file(const std::filesystem::path& file, detail::ElementType element, std::size_t rank,
                  ShapedMaker make) override;
  void save_file(const detail::Argument& buffer, const std::filesystem::path& file) override;

  /// Replaces the buffer if its fill gives other values than it did.
  void refill(std::string_view name, Named& named, Origin origin, Maker make);
  Entrant enter(const Kernel& kernel, detail::Arguments arguments);
  /// The name, with a number if this version has used it before: "scale", then "scale #2".
  std::string label_for(const std::string& name);
  /// A part has subscripts of its own, and so another name than the whole: "y[50:60]".
  std::optional<std::string> name_of(const detail::Argument& buffer) const;
  const std::pair<const std::string, Named>* owner_of(const detail::Argument& buffer) const;

  LabOptions options_;
  Outbox& outbox_;
  Device device_;
  std::optional<Limits> limits_;
  std::map<std::string, Named, std::less<>> buffers_;
  Lineage lineage_;

  // What the running version has used so far.
  std::shared_ptr<const Source> source_;
  std::set<std::string, std::less<>> buffers_in_use_, fills_ignored_;
  /// Each is named after its file.
  std::multimap<std::string, Named> loaded_;
  std::map<std::string, int> runs_;
  Drawings drawings_{options_.file};
  /// For each kernel's name, the names in its last call.
  std::map<std::string, Names, std::less<>> given_;
  bool differs_ = false;
  std::size_t listed_ = 0;
};

}  // namespace sublet::tools
