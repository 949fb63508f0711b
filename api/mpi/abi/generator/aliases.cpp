// Other names for functions and variables that are written by hand. fortran/aliases.txt describes
// the notation of the lists.

#include <sstream>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>

#include "api/mpi/abi/generator/fortran_routine.hpp"
#include "api/mpi/abi/generator/outputs.hpp"

namespace herald::abi {
namespace {

/// Expands braces as a shell does, though none may lie within others.
std::vector<std::string> expanded(const std::string& pattern) {
  const std::size_t open = pattern.find('{');
  if (open == std::string::npos) {
    return pattern.ends_with('%') ? spellings_of(pattern.substr(0, pattern.size() - 1))
                                  : std::vector{pattern};
  }
  const std::size_t close = pattern.find('}', open);
  std::vector<std::string> choices;
  boost::split(choices, pattern.substr(open + 1, close - open - 1), boost::is_any_of(","));
  std::vector<std::string> names;
  for (const std::string& choice : choices) {
    for (std::string& name : expanded(pattern.substr(0, open) + choice + pattern.substr(close + 1)))
      names.push_back(std::move(name));
  }
  return names;
}

std::string handle_variables(const tables& all, target_abi abi, const std::string& prefix) {
  std::string text;
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members) {
      if (!is_fortran_handle(each)) continue;
      text +=
          fmt::format("HERALD_FORTRAN_CONSTANT({}{}, {})\n", prefix,
                      boost::to_lower_copy(fortran_name(each)), static_cast<int>(each.number(abi)));
    }
  }
  return text;
}

std::string aliases_in(const std::vector<std::string>& lines, const tables& all, target_abi abi) {
  std::string text;
  std::string target;
  for (const std::string& line : lines) {
    if (line[0] == '[') {
      target = line.substr(1, line.size() - 2);
      continue;
    }
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      for (const std::string& name : expanded(word)) {
        if (target == "handles") {
          text += handle_variables(all, abi, name);
        } else if (target.starts_with("HERALD_")) {
          text += fmt::format("{}({})\n", target, name);
        } else {
          text += fmt::format("HERALD_ALIAS({}, {})\n", name, target);
        }
      }
    }
  }
  return text;
}

} // namespace

void write_aliases(const tables& all, target_abi abi, const folders& at) {
  const auto listed_in = [&](const std::filesystem::path& list) {
    return aliases_in(at.read_lines(list), all, abi);
  };
  const std::filesystem::path own = folder_of(abi);
  at.write_code(own / "fortran_aliases.inc",
                listed_in("fortran/aliases.txt") + listed_in(own / "fortran_aliases.txt"));
  if (abi != target_abi::standard)
    at.write_code(own / "c_aliases.inc", listed_in(own / "c_aliases.txt"));
}

} // namespace herald::abi
