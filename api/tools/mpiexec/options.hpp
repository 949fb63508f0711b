#pragma once

// The table of options: this launcher's own, and those of MPICH's, Intel MPI's and Open MPI's. Each
// does what its launcher's manual says, or is refused with the reason. Only one with no bearing on
// the result is passed over.

#include <span>

#include "api/tools/mpiexec/option_use.hpp"
#include "api/tools/reference/reference.hpp"

namespace herald::launcher {

struct option {
  enum class section {
    program,
    job,
    output,
    placement,
    hosts,
    synonym,
    in_force,
    ignored,
    refused
  };

  section where;
  std::string_view names;  ///< Between blanks, with their usual dashes. One or two always do.
  std::string_view values; ///< What the help calls them, between blanks.

  /// What it does, why it is ignored or refused, or the option and value that it stands for.
  std::string_view text;

  void (*take)(option_use&) = nullptr;

  std::size_t value_count() const;

  /// `NAME=VALUE` may stand for two words.
  bool is_complete(const std::vector<std::string>& given) const {
    return values == "NAME VALUE" && given.size() == 1 && given[0].find('=') != std::string::npos;
  }
};

std::span<const option> all_options();

/// Throws `usage_error` if there is none.
const option& find_option(std::string_view spelling);

struct option_variable {
  const char* variable;
  std::string_view option;
};

std::span<const option_variable> option_variables();

tools::program_reference reference();
std::string help_text();

} // namespace herald::launcher
