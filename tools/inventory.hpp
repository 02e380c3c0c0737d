// `sublet devices`, `sublet library`, `sublet cache` and `sublet tuning`.
#pragma once

#include <filesystem>

namespace sublet::tools {

void list_devices();
void list_library(const std::filesystem::path& file);

void show_cache();
void clear_cache();

void list_records();
void export_records(const std::filesystem::path& file);
void import_records(const std::filesystem::path& file);

}  // namespace sublet::tools
