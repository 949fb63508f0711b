#include <array>
#include <utility>

#include <fmt/format.h>

#include "api/tools/mpiexec/options.hpp"
#include "api/tools/mpiexec/text_file.hpp"

namespace herald::launcher {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t text_column = 32;

/// Adds words to the page's last line, and starts further lines at `indent`.
void add_wrapped(std::string& page, std::string_view text, std::size_t indent) {
  for (const std::string& word : split(text, " ")) {
    std::size_t column = page.size() - page.rfind('\n') - 1;
    if (column + 1 + word.size() > page_width) {
      page += '\n';
      column = 0;
    }
    page += std::string(column < indent ? indent - column : 1, ' ') + word;
  }
}

} // namespace

std::string help_text() {
  constexpr std::array headings{"For the program that follows",
                                "For the whole job",
                                "Input and output",
                                "Placement",
                                "Hosts (default: those of the batch job, or this one)",
                                "Other names",
                                "Always in force",
                                "Ignored, with a warning",
                                "Refused"};
  std::string page =
      "Usage: mpiexec [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM "
      "[ARGUMENT...]]...\n\n"
      "Starts an MPI job on this host, or on several through srun, Hydra or PRRTE.\n"
      "Options take one dash or two.\n";
  std::optional<option::section> section;
  for (const option& each : all_options()) {
    if (std::exchange(section, each.where) != each.where)
      page += fmt::format("\n{}:\n", headings.at(static_cast<std::size_t>(each.where)));
    add_wrapped(page,
                fmt::format("{}{}{}", fmt::join(split(each.names, " "), ", "),
                            each.values.empty() ? "" : " ", each.values),
                2);
    if (!each.text.empty()) {
      if (page.size() - page.rfind('\n') >= text_column) page += '\n';
      add_wrapped(page, each.text, text_column);
    }
    page += '\n';
  }
  page += "\nVariables that stand for options:\n";
  for (const auto& [variable, meant] : option_variables())
    page += fmt::format("  {:<40}{}\n", variable, meant);
  return page;
}

} // namespace herald::launcher
