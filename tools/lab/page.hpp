// The page: one file of HTML that shows the latest save, and reloads itself when there is another.
#pragma once

#include "files.hpp"
#include "lab/findings.hpp"

namespace sublet::tools {

/// `first.lab.html` for `first.cpp`.
fs::path page_of(const fs::path& experiment);

/// Writes that page and then, beside it, the one line of script by which an open page learns that it is old.
/// `history` must not be empty.
void write_page(const fs::path& experiment, const History& history);

}  // namespace sublet::tools
