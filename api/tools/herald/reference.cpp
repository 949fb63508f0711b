#include "api/tools/herald/reference.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/settings/settings.hpp"

namespace herald::tools {
namespace {

/// CLI11 gives choices as `TEXT:{a,b}`.
std::string values_of(const CLI::Option& option) {
  if (option.get_items_expected_max() == 0 || option.get_positional()) return "";
  const std::string type = option.get_type_name();
  const std::size_t brace = type.find('{');
  if (brace == std::string::npos) return type.substr(0, type.find(':'));
  std::string choices = type.substr(brace + 1, type.find('}') - brace - 1);
  std::ranges::replace(choices, ',', '|');
  return choices;
}

std::vector<program_reference::entry> entries_of(const CLI::App& command) {
  std::vector<program_reference::entry> entries;
  for (const CLI::Option* each : command.get_options())
    entries.push_back({{each->get_name()}, values_of(*each), each->get_description()});
  return entries;
}

} // namespace

program_reference reference_of(const CLI::App& app) {
  program_reference program{{"herald"},
                            "inspect jobs and services that run on Herald",
                            "COMMAND [OPTION...]",
                            app.get_description(),
                            {{"Options", entries_of(app)}},
                            "mpiexec"};
  for (const CLI::App* each : app.get_subcommands({})) {
    program.sections.push_back({"herald " + each->get_name(), entries_of(*each), each->get_name(),
                                each->get_description() + '.'});
  }
  program_reference::section& variables = program.sections.emplace_back();
  variables.title = "Settings, as environment variables";
  for (const config::setting& each : config::all_settings()) {
    variables.entries.push_back(
        {{std::string(each.name)},
         std::string(each.type),
         fmt::format("{} The default is {}.", each.help, each.default_value),
         false});
  }
  return program;
}

} // namespace herald::tools
