#include "lab/data/array_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sublet/error.hpp>

#include "lab/data/npy.hpp"
#include "lab/data/png.hpp"

namespace sublet::tools {
namespace {

FileProblem unknown_format(std::string_view start) {
  if (start.empty()) return damaged("it is empty");
  if (start.starts_with("PK\3\4")) {
    return {"it is a zip archive, such as numpy.savez and torch.save write",
            "Save each array in a file of its own, with numpy.save."};
  }
  if (start.starts_with("\xff\xd8\xff")) return {"it is a JPEG", "Convert it to PNG."};
  if (start.starts_with("\x89PNG")) return damaged("it is a PNG that has been cut, or copied as text");
  return {"it is neither a .npy file nor a PNG",
          "Write an array with numpy.save, or convert a picture to PNG."};
}

void read_array(const fs::path& file, const ArrayRequest& request) {
  // Opening a pipe would wait for its writer.
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error == std::errc::no_such_file_or_directory) {
    throw FileProblem("there is no such file", "A relative path starts at the folder of the experiment.");
  }
  if (error == std::errc::is_a_directory || error == std::errc::not_supported) {
    throw FileProblem("it is not a plain file", "Name a .npy file or a PNG.");
  }
  std::ifstream in(file, std::ios::binary);
  if (!in) throw FileProblem(std::strerror(errno), "Check the path and the file's permissions.");

  std::string start(std::min<std::uintmax_t>(size, png_signature.size()), '\0');
  in.read(start.data(), std::ssize(start)).seekg(0);
  if (start.starts_with(npy_signature)) return read_npy(in, size, request);
  if (start == png_signature) return read_png(in, size, request);
  throw unknown_format(start);
}

std::string encode(const fs::path& file, const ArrayView& array) {
  std::string extension = file.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  if (extension == ".npy") return encode_npy(array);
  if (extension == ".png") return encode_png(array);
  throw FileProblem("its name does not say which format to write", "End the name in .npy or .png.");
}

}  // namespace

FileProblem damaged(const std::string& how) { return {how, "Write or copy the file again."}; }

void load_array(const fs::path& file, const ArrayRequest& request) {
  try {
    read_array(file, request);
  } catch (const FileProblem& problem) {
    throw Error(fmt::format("cannot load {}: {}", file.string(), problem.what()));
  }
}

void save_array(const fs::path& file, const ArrayView& array) {
  try {
    write_users_file(file, encode(file, array));
  } catch (const FileProblem& problem) {
    throw Error(fmt::format("cannot save {}: {}", file.string(), problem.what()));
  } catch (const std::system_error& error) {
    throw Error(
        fmt::format("cannot save {}: {}\nName a plain file that may be written, in a folder that exists.",
                    file.string(), error.code().message()));
  }
}

}  // namespace sublet::tools
