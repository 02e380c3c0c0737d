#include "lab/workbench.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "files.hpp"
#include "lab/code.hpp"
#include "lab/data/array_file.hpp"
#include "lab/differences.hpp"
#include "lab/picture.hpp"

namespace sublet::tools {
namespace {

std::size_t hash_of(const detail::Argument& buffer) {
  const Elements elements(buffer);
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(elements.bytes().data()), elements.bytes().size()});
}

void validate(const Lab::Tolerance& tolerance) {
  for (const std::optional<double>& bound : {tolerance.relative, tolerance.absolute}) {
    if (!bound || (std::isfinite(*bound) && *bound >= 0)) continue;
    throw ArgumentError(
        fmt::format("ArgumentError: a tolerance is {}\nGive a finite number, 0 or more.", *bound));
  }
}

std::string shape_in_words(const Elements& elements) {
  return elements.extents().empty() ? "1" : fmt::format("{}", fmt::join(elements.extents(), " x "));
}

}  // namespace

Workbench::Workbench(LabOptions options, Outbox& outbox)
    : options_(std::move(options)),
      outbox_(outbox),
      device_(options_.device.empty() ? Device::best() : Device::open(options_.device)) {}

void Workbench::begin(Source source) {
  source_ = std::make_shared<const Source>(std::move(source));
  lineage_.begin_save();
  buffers_in_use_.clear();
  fills_ignored_.clear();
  loaded_.clear();
  runs_.clear();
  drawings_ = Drawings(options_.file);
  given_.clear();
  differs_ = false;
  listed_ = 0;
  // As in a new process, so that a fill which calls `rand` gives the same values again.
  std::srand(1);
}

Findings::Status Workbench::conduct(Experiment& version) {
  if (!limits_) limits_.emplace(device_, outbox_);
  version(*this);
  device_.sync();
  for (const Change& change : lineage_.conclude_save()) outbox_.send(change);
  return differs_ ? Findings::Status::differs : Findings::Status::done;
}

bool Workbench::list_next_code() {
  constexpr std::size_t most_listed = 16;
  if (listed_ == std::min(lineage_.runs().size(), most_listed)) return false;
  Record& record = *lineage_.runs()[listed_++];
  if (!record.list) return true;
  try {
    if (!record.listing) record.listing = std::make_shared<const detail::Profile::Code>(record.list());
  } catch (const Error& error) {
    record.listing =
        std::make_shared<const detail::Profile::Code>(detail::Profile::Code{"no code", error.what()});
  }
  Code code = annotate(*record.listing, record.version.lines, *source_);
  code.identity = record.identity;
  outbox_.send(code);
  return true;
}

std::string Workbench::with_names(std::string_view message) const {
  constexpr std::string_view before = "kernel \"";
  const std::size_t start = message.find(before);
  if (start == std::string_view::npos || !source_) return std::string(message);
  std::string_view kernel = message.substr(start + before.size());
  // The name itself may hold a quotation mark.
  std::size_t length = kernel.find('"');
  for (const auto& [name, names] : given_) {
    if (kernel.starts_with(name + '"')) length = std::max(length, name.size());
  }
  kernel = kernel.substr(0, length);

  const std::vector<SourceLine> lines = source_->named_in(message);
  Names names{source_->parameters_of(kernel, lines.empty() ? 0 : lines.back().place.line)};
  if (const auto found = given_.find(kernel); found != given_.end()) {
    names.buffers = found->second.buffers;
    if (names.parameters.empty()) names.parameters = found->second.parameters;
  }
  return names.apply(message);
}

Lab::Kept& Workbench::keep(std::string_view name, detail::ElementType element,
                           std::span<const std::size_t> extents, Origin origin, Maker make) {
  const bool in_use = !buffers_in_use_.emplace(name).second;
  if (const auto found = buffers_.find(name); found != buffers_.end()) {
    Named& named = found->second;
    const detail::Argument kept = named.buffer->argument();
    // An experiment may have moved the buffer away.
    const bool intact = kept.part->storage != nullptr;
    if (intact && same_type(kept.element, element) && std::ranges::equal(kept.extents, extents)) {
      if (!in_use && (origin != Origin::zeros || named.filling)) refill(name, named, origin, make);
      if (in_use && origin != Origin::zeros && fills_ignored_.emplace(name).second)
        fmt::print("The buffer \"{}\" is asked for again, and this time its fill is not used.\n", name);
      return *named.buffer;
    }
    if (in_use) {
      throw ArgumentError(
          fmt::format("ArgumentError: the buffer \"{}\" is asked for with two types or shapes\n"
                      "Give each buffer a name of its own.",
                      name));
    }
    fmt::print("The buffer \"{}\" has a new type or shape, and starts afresh.\n", name);
    buffers_.erase(found);
  }
  Named named{make()};
  if (origin != Origin::zeros) {
    named.filling = hash_of(named.buffer->argument());
    named.filled_by = source_;
  }
  return *buffers_.emplace(name, std::move(named)).first->second.buffer;
}

void Workbench::refill(std::string_view name, Named& named, Origin origin, Maker make) {
  // A fill may take longer than all the rest of a save, and most edits cannot concern it. But what it has
  // captured may come from a file or from a kernel.
  const bool may_see_data = origin == Origin::capturing_fill && !(loaded_.empty() && runs_.empty());
  if (may_see_data || !named.filled_by || !source_->differs_only_in_kernels(*named.filled_by)) {
    std::unique_ptr<Kept> fresh = make();
    const auto filling = origin != Origin::zeros ? std::optional(hash_of(fresh->argument())) : std::nullopt;
    if (std::exchange(named.filling, filling) != filling) {
      fmt::print("The buffer \"{}\" has a new fill, and starts afresh.\n", name);
      named.buffer = std::move(fresh);
    }
  }
  named.filled_by = source_;
}

std::string Workbench::label_for(const std::string& name) {
  const int use = ++runs_[name];
  return use == 1 ? name : fmt::format("{} #{}", name, use);
}

auto Workbench::owner_of(const detail::Argument& buffer) const -> const std::pair<const std::string, Named>* {
  if (buffer.part == nullptr) return nullptr;
  const auto holds_it = [&](const auto& entry) {
    return entry.second.buffer->argument().part->storage == buffer.part->storage;
  };
  if (const auto found = std::ranges::find_if(buffers_, holds_it); found != buffers_.end()) return &*found;
  if (const auto found = std::ranges::find_if(loaded_, holds_it); found != loaded_.end()) return &*found;
  return nullptr;
}

std::optional<std::string> Workbench::name_of(const detail::Argument& buffer) const {
  const auto* owner = owner_of(buffer);
  if (owner == nullptr) return std::nullopt;
  const auto& [name, named] = *owner;
  const detail::Argument whole = named.buffer->argument();
  if (buffer.kind == whole.kind && std::ranges::equal(buffer.extents, whole.extents)) return name;
  const bool is_slice = buffer.kind == whole.kind && whole.part->size != 0 && !whole.extents.empty() &&
                        !buffer.extents.empty() &&
                        std::ranges::equal(buffer.extents.subspan(1), whole.extents.subspan(1));
  if (!is_slice) return fmt::format("(view of {})", name);
  const std::size_t first =
      (buffer.part->offset - whole.part->offset) / (whole.part->size / whole.extents[0]);
  return fmt::format("{}[{}:{}]", name, first, first + buffer.extents[0]);
}

void Workbench::note_arguments(const Kernel& kernel, detail::Arguments arguments) {
  std::vector<std::string>& names = (given_[kernel.name()] = {}).buffers;
  for (const detail::Argument& argument : arguments) names.push_back(name_of(argument).value_or(""));
}

Entrant Workbench::enter(const Kernel& kernel, detail::Arguments arguments) {
  note_arguments(kernel, arguments);
  const std::vector<detail::Line> lines = detail::lines_of(kernel);
  const auto own =
      std::ranges::find_if(lines, [&](const detail::Line& line) { return source_->is(line.file); });
  Names& names = given_[kernel.name()];
  names.parameters = source_->parameters_of(kernel.name(), own != lines.end() ? own->number : 0);
  if (options_.emit) {
    const std::string code = detail::listing(device_, kernel, arguments, *options_.emit, options_.target);
    fmt::print("{}\n", options_.emit == detail::Listing::ir ? names.apply(code) : code);
  }
  return {kernel, label_for(kernel.name()), names};
}

void Workbench::run_list(const Kernel& kernel, detail::Arguments arguments) {
  const Entrant entrant = enter(kernel, arguments);
  run_kernels(device_, {&entrant, 1}, arguments, {}, *limits_, lineage_, outbox_);
}

bool Workbench::compare_list(const Tolerance& tolerance, Kernels kernels, detail::Arguments arguments) {
  validate(tolerance);
  if (kernels.empty())
    throw ArgumentError("ArgumentError: `compare` was given no kernels. Pass at least one.");
  std::vector<Entrant> entrants;
  for (const Kernel& kernel : kernels) entrants.push_back(enter(kernel, arguments));
  const Comparison comparison =
      run_kernels(device_, entrants, arguments, tolerance, *limits_, lineage_, outbox_);
  outbox_.send(comparison);
  const bool agree =
      std::ranges::all_of(comparison.rows, [](const auto& row) { return row.deviation.wrong == 0; });
  differs_ |= !agree;
  return agree;
}

bool Workbench::expect_argument(const detail::Argument& values, const detail::Argument& reference,
                                const Tolerance& tolerance, detail::Location where) {
  validate(tolerance);
  const Place place{where.file_name(), where.line()};
  const std::string name = name_of(values).value_or("result");
  const auto refuse = [&](const std::string& problem, std::string_view cure) {
    throw ArgumentError(fmt::format("ArgumentError: {}\n  {}\n{}", problem, in_words(place), cure));
  };
  Elements actual(values), expected(reference);
  const bool is_flat = expected.extents().size() <= 1;
  actual.split_complex();
  expected.split_complex();
  if (actual.element().type == detail::Type::none || expected.element().type == detail::Type::none)
    refuse("`expect` compares numbers, but was given structs",
           "Copy a member to a vector, or use `compare`.");

  const bool fits = (reference.kind == detail::Argument::Kind::scalar && expected.size() == 1) ||
                    (is_flat ? actual.size() == expected.size() : actual.extents() == expected.extents());
  if (!fits) {
    refuse(fmt::format("\"{}\" has {} elements, but its reference has {}", name, shape_in_words(actual),
                       shape_in_words(expected)),
           "Give a reference of the same shape, or a vector in row-major order.");
  }
  const detail::Member number{actual.element().type, 0};
  const Deviation deviation = find_deviation(name, actual, expected, {&number, 1}, tolerance);
  outbox_.send(
      Expectation{name, place, deviation,
                  actual.size() == 0 ? "has no elements" : describe_not_finite(name, actual, {&number, 1})});
  differs_ |= deviation.wrong != 0;
  return deviation.wrong == 0;
}

void Workbench::show_sweep(const TuneReport& report) {
  const std::string& kernel = report.kernel.name();
  std::ostringstream table;
  table << report;
  Sweep sweep{kernel, Names{source_->parameters_of(kernel, 0), given_[kernel].buffers}.apply(table.str())};
  if (!report.trials.empty()) {
    sweep.svg = report.svg();
    sweep.file = drawings_.write(kernel, ".svg", fmt::format("{}<!-- {} -->\n", sweep.svg, drawing_mark));
  }
  outbox_.send(sweep);
}

void Workbench::show_argument(const detail::Argument& buffer, std::string_view name) {
  auto [png, shown] = draw(buffer);
  shown.name = name.empty() ? name_of(buffer).value_or("buffer") : std::string(name);
  if (!png.empty()) {
    const auto* owner = name.empty() ? owner_of(buffer) : nullptr;
    shown.file = drawings_.write(owner != nullptr ? owner->first : shown.name, ".png", png);
  }
  outbox_.send(shown);
}

Lab::Kept& Workbench::load_file(const fs::path& file, detail::ElementType element, std::size_t rank,
                                ShapedMaker make) {
  std::unique_ptr<Kept> buffer;
  std::optional<detail::Loan> loan;
  const auto allocate = [&](Extents extents) {
    buffer = make(extents);
    const detail::Part& part = *buffer->argument().part;
    return std::span(loan.emplace(part, Access::overwrite).data(), part.size);
  };
  load_array(options_.file.parent_path() / file, {element, rank, allocate});
  return *loaded_.emplace(file.stem(), Named{std::move(buffer)})->second.buffer;
}

void Workbench::save_file(const detail::Argument& buffer, const fs::path& file) {
  save_array(options_.file.parent_path() / file, {buffer.element, buffer.extents, Elements(buffer).bytes()});
}

}  // namespace sublet::tools
