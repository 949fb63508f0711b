#pragma once

// A program's options as its manual page and its shell completion show them. The build has each
// program write both from the table that it parses with.

#include <span>
#include <string>
#include <vector>

namespace herald::tools {

struct program_reference {
  struct entry {
    std::vector<std::string> names;
    std::string values; ///< What they are called, between blanks. Choices have `|` between them.
    std::string text;
    bool is_offered = true; ///< By the completion.
  };

  struct section {
    std::string title;
    std::vector<entry> entries;
    std::string subcommand{}; ///< If the entries are only for that.
    std::string text{};
  };

  std::vector<std::string> names; ///< Its own first.
  std::string summary;
  std::string usage; ///< What follows the name.
  std::string description;
  std::vector<section> sections;
  std::string see_also; ///< Another page of section 1.
};

std::string manual_page(const program_reference& program);
std::string bash_completion(const program_reference& program);

/// Acts on the arguments `--write-reference FOLDER`, or returns false. It writes the manual pages
/// and the completions below that folder, as they lie below an installation's `share`.
bool write_reference_if_asked(std::span<char* const> arguments, program_reference (*describe)());

} // namespace herald::tools
