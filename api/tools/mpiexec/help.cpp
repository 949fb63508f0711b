#include <array>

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

tools::program_reference reference() {
  constexpr std::array headings{"For the program that follows",
                                "For the whole job",
                                "Input and output",
                                "Placement",
                                "Hosts (default: those of the batch job, or this one)",
                                "Other names",
                                "Always in force",
                                "Ignored, with a warning",
                                "Refused"};
  tools::program_reference program{
      {"mpiexec", "mpirun", "oshrun"},
      "start an MPI or OpenSHMEM job",
      "[OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...",
      "Starts an MPI job on this host, or on several through srun, Hydra or PRRTE.\n"
      "Options take one dash or two.",
      {},
      "herald"};
  for (const char* each : headings) program.sections.push_back({each, {}});
  for (const option& each : all_options()) {
    program.sections.at(static_cast<std::size_t>(each.where))
        .entries.push_back({split(each.names, " "), std::string(each.values),
                            std::string(each.text), each.where < option::section::in_force});
  }
  auto& variables = program.sections.emplace_back();
  variables.title = "Variables that stand for options";
  for (const auto& [variable, meant] : option_variables())
    variables.entries.push_back({{variable}, "", std::string(meant), false});
  return program;
}

std::string help_text() {
  const tools::program_reference program = reference();
  std::string page = fmt::format("Usage: mpiexec {}\n\n{}\n", program.usage, program.description);
  for (const tools::program_reference::section& part : program.sections) {
    page += fmt::format("\n{}:\n", part.title);
    for (const auto& [names, values, text, is_offered] : part.entries) {
      add_wrapped(page,
                  fmt::format("{}{}{}", fmt::join(names, ", "), values.empty() ? "" : " ", values),
                  2);
      if (!text.empty()) {
        if (page.size() - page.rfind('\n') >= text_column) page += '\n';
        add_wrapped(page, text, text_column);
      }
      page += '\n';
    }
  }
  return page;
}

} // namespace herald::launcher
