// The `sublet` command: its options, and nothing of what they do.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <map>

#include "inventory.hpp"
#include "lab/child.hpp"
#include "lab/command.hpp"

namespace sublet::tools {
namespace {

struct LabArguments {
  char** command_line = nullptr;
  std::string file{}, emit{}, target{};
  LabOptions options{};
};

void add_lab(CLI::App& app, LabArguments& given, int& status) {
  static const std::map<std::string, detail::Listing> forms{{"ir", detail::Listing::ir},
                                                            {"llvm", detail::Listing::llvm},
                                                            {"asm", detail::Listing::assembly},
                                                            {"source", detail::Listing::source}};
  CLI::App* lab = app.add_subcommand("lab", "Run an experiment again each time its file is saved");
  lab->add_option("FILE", given.file, "A C++ file that defines void experiment(Lab&)")->required();
  CLI::Option* create = lab->add_flag("--new")->description("Write a starting FILE, and exit");
  CLI::Option* once =
      lab->add_flag("--once")->description("Run a single time, and exit with 1 on failure")->excludes(create);
  lab->add_option("--device", given.options.device, "cpu, check, cuda:N or hip:N; by default the best");
  CLI::Option* emit =
      lab->add_option("--emit", given.emit, "Also print each kernel's code")->check(CLI::IsMember(forms));
  lab->add_option("--target", given.target,
                  "What to emit for, such as sm_90 or gfx942; by default the device")
      ->needs(emit);
  lab->add_option("--flag", given.options.flags, "One more flag for the C++ compiler, as in --flag=-O2")
      ->allow_extra_args(false);

  lab->callback([&given, &status, create, once] {
    shorten_spinning(given.command_line);
    LabOptions& options = given.options;
    options.file = given.file;
    if (!given.emit.empty()) options.emit = forms.at(given.emit);
    if (!given.target.empty()) options.target.emplace(given.target);
    if (*create) {
      create_experiment(options.file);
    } else if (*once) {
      status = run_once(options) == Outcome::success ? EXIT_SUCCESS : EXIT_FAILURE;
    } else {
      run_at_each_save(options);
    }
  });
}

void add_cache(CLI::App& app) {
  CLI::App* cache = app.add_subcommand("cache", "Show or clear the cache of compiled kernels");
  cache->require_subcommand(0, 1);
  cache->add_subcommand("show", "Show the cache's place and size (the default)");
  cache->add_subcommand("clear", "Remove binaries and precompiled headers; tuning records stay")
      ->callback(clear_cache);
  cache->callback(show_cache);
}

void add_tuning(CLI::App& app, std::string& file) {
  CLI::App* tuning = app.add_subcommand("tuning", "List, export or import tuning records");
  tuning->require_subcommand(0, 1);
  tuning->add_subcommand("list", "List the stored winners (the default)")->callback(list_records);
  tuning->add_subcommand("export", "Write them all to one file")
      ->callback([&] { export_records(file); })
      ->add_option("FILE", file, "The JSON file to write")
      ->required();
  tuning->add_subcommand("import", "Store those of an exported file")
      ->callback([&] { import_records(file); })
      ->add_option("FILE", file, "The JSON file to read")
      ->required();
  tuning->callback([tuning] {
    if (tuning->get_subcommands().empty()) list_records();
  });
}

}  // namespace
}  // namespace sublet::tools

int main(int argc, char** argv) {
  using namespace sublet::tools;
  int status = EXIT_SUCCESS;
  LabArguments lab_arguments{.command_line = argv};
  std::string tuning_file, library_file;

  CLI::App app("Sublet builds race-free GPU kernels at run time.", "sublet");
  app.set_version_flag("--version", "sublet " SUBLET_VERSION);
  app.require_subcommand(0, 1);
  add_lab(app, lab_arguments, status);
  app.add_subcommand("devices", "List the devices, compilers and math libraries found")
      ->callback(list_devices);
  app.add_subcommand("library", "List the targets, kernels and variants of a kernel library")
      ->callback([&] { list_library(library_file); })
      ->add_option("FILE", library_file, "A file from save_library or sublet_add_library")
      ->required();
  add_cache(app);
  add_tuning(app, tuning_file);

  try {
    app.parse(argc, argv);  // also runs the subcommand
    if (app.get_subcommands().empty()) std::cout << app.help();
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  } catch (const std::exception& error) {
    std::cerr << "sublet: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return status;
}
