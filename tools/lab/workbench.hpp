// The `Lab` that experiments are given: what lasts from one save to the next.
#pragma once

#include <map>
#include <set>
#include <string>
#include <sublet/lab.hpp>
#include <vector>

#include "lab/options.hpp"

namespace sublet::tools {

using Experiment = void(Lab&);

class Workbench final : public Lab {
 public:
  /// Opens the device.
  explicit Workbench(LabOptions options);

  /// Runs one version of the experiment, and waits for what it has launched.
  void conduct(Experiment& version);

  Device device() const override { return device_; }

 private:
  /// What a `Mut` held after a run.
  struct Snapshot {
    detail::ElementType element{};
    std::vector<std::byte> bytes{};
  };
  struct Result {
    detail::Profile profile{};
    std::map<std::string, Snapshot> outputs{};
  };

  Kept& keep(std::string_view name, detail::ElementType element, std::span<const std::size_t> extents,
             Maker make) override;
  void run_list(const Kernel& kernel, detail::Arguments arguments) override;
  void show_sweep(const TuneReport& report) override;
  void show_argument(const detail::Argument& buffer, std::string_view name) override;

  double measure_bandwidth() const;
  void introduce_device();
  /// The name, with a number if this version has used it before: "scale", then "scale #2".
  std::string label_for(const std::string& name);
  std::optional<std::string> name_of(const detail::Argument& buffer) const;
  /// A file beside the experiment's, and named after it.
  std::filesystem::path file_for(std::string name, std::string_view extension);

  LabOptions options_;
  Device device_;
  bool introduced_ = false;
  /// In bytes a second. The interpreter has none.
  std::optional<double> bandwidth_;
  std::map<std::string, std::unique_ptr<Kept>, std::less<>> buffers_;
  /// By label.
  std::map<std::string, Result> results_;

  // What the running version has used so far.
  std::set<std::string, std::less<>> buffers_in_use_;
  std::map<std::string, int> runs_, files_;
};

}  // namespace sublet::tools
