#pragma once

// Translating the options of MPICH's, Intel MPI's and Open MPI's launchers into this one's.

#include <optional>
#include <string>
#include <string_view>

namespace herald::launcher {

struct option_alias {
  std::string_view name;
  std::string_view option{}; ///< Empty if this launcher does so anyway, or has no such thing.
  std::string_view value{};  ///< For `option`, where the alias takes none.
  int values_dropped = 0;
  std::string_view warning{};
};

/// `name` is without its dashes.
const option_alias* find_option_alias(std::string_view name);

/// This launcher's word for the value of one of its options, or the value as it is.
std::string usual_value(std::string_view option, const std::string& value);

/// For Open MPI's `ppr:N:node`, the text of N.
std::optional<std::string> ranks_per_host_in(const std::string& map_by);

} // namespace herald::launcher
