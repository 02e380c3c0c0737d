#pragma once

#include <array>
#include <bit>
#include <memory>
#include <string>
#include <vector>

namespace sublet::detail {

/// Who has touched each cell of one memory. It takes room only where the memory is touched.
template <class Cell>
class ShadowOf {
 public:
  /// Every access covers whole cells. `subject` and `element_size` are for messages.
  ShadowOf(std::string subject, std::size_t bytes, std::size_t cell_size, std::size_t element_size)
      : subject_(std::move(subject)),
        cell_shift_(std::countr_zero(cell_size)),
        element_size_(element_size),
        pages_(bytes / cell_size / page_cells + 1) {}

  const std::string& subject() const { return subject_; }
  std::size_t cell_size() const { return std::size_t{1} << cell_shift_; }
  std::size_t element_at(std::size_t byte) const { return byte / element_size_; }

  Cell& at(std::size_t byte) {
    const std::size_t cell = byte >> cell_shift_;
    auto& page = pages_[cell / page_cells];
    if (!page) page = std::make_unique<Page>();
    return (*page)[cell % page_cells];
  }

  void clear() {
    for (auto& page : pages_) page.reset();
  }

 private:
  static constexpr std::size_t page_cells = 256;
  using Page = std::array<Cell, page_cells>;

  std::string subject_;
  int cell_shift_;
  std::size_t element_size_;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace sublet::detail
