#include <cstdio>

#include <CLI/CLI.hpp>

#include "api/tools/herald/info.hpp"

namespace {

int run(int argc, char** argv) {
  using herald::tools::info_format;
  CLI::App app("Inspects Herald.", "herald");
  app.set_version_flag("--version", "Herald " HERALD_VERSION);
  app.require_subcommand(1);
  std::string format = "pretty";
  app.add_subcommand("info", "Print the settings, the machine's topology and the transports")
      ->add_option("--format", format, "How to print them")
      ->check(CLI::IsMember({"pretty", "json"}));
  CLI11_PARSE(app, argc, argv);
  std::fputs(
      herald::tools::info(format == "json" ? info_format::json : info_format::pretty).c_str(),
      stdout);
  return 0;
}

} // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "herald: %s\n", failure.what());
    return 1;
  }
}
