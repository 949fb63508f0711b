#include "api/tools/mpiexec/stand_ins.hpp"

#include <algorithm>
#include <set>
#include <span>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>

#include "api/tools/mpiexec/process.hpp"
#include "api/tools/private_folder.hpp"

namespace herald::launcher {
namespace {

/// How many words `env` and its assignments take, if a program follows them.
std::size_t words_of_env(const program& what) {
  const std::vector<std::string>& words = what.arguments;
  if (std::filesystem::path(words.front()).filename() != "env") return 0;
  const auto command = std::find_if(words.begin() + 1, words.end(), [](const std::string& each) {
    return each.starts_with('-') || each.find('=') == std::string::npos;
  });
  const bool is_program = command != words.end() && !command->starts_with('-');
  return is_program ? static_cast<std::size_t>(command - words.begin()) : 0;
}

/// The entries of a list of paths, as the program behind `env` would see it.
std::vector<std::string> entries_of(const program& what, const char* name, const char* separators) {
  const std::string list(behind_env(what).variable(name));
  std::vector<std::string> entries;
  if (!list.empty()) boost::split(entries, list, boost::is_any_of(separators));
  return entries;
}

void set_behind_env(program& what, const std::string& name, const std::string& value) {
  bool is_assigned = false;
  for (std::string& word : std::span(what.arguments).first(words_of_env(what))) {
    if (!word.starts_with(name + '=')) continue;
    word = fmt::format("{}={}", name, value);
    is_assigned = true;
  }
  if (!is_assigned) what.environment[name] = value;
}

} // namespace

program behind_env(const program& what) {
  program inner = what;
  const std::size_t words = words_of_env(what);
  for (std::size_t i = 1; i < words; ++i) {
    const std::size_t equals = what.arguments[i].find('=');
    inner.environment[what.arguments[i].substr(0, equals)] = what.arguments[i].substr(equals + 1);
  }
  inner.arguments.erase(inner.arguments.begin(),
                        inner.arguments.begin() + static_cast<std::ptrdiff_t>(words));
  return inner;
}

void preload_stand_ins(program& what, abi::binary_interface abi) {
  const std::string ours = private_folder() / "";
  if (ours.find_first_of(" :") != std::string::npos) {
    throw launch_error(1,
                       fmt::format("the program needs libraries preloaded from {}, but LD_PRELOAD "
                                   "cannot hold a path with a space or a colon; move Herald",
                                   ours));
  }
  std::vector<std::string> list = entries_of(what, "LD_PRELOAD", " :");
  // A spawned program has those of its parent.
  std::erase_if(list,
                [&](const std::string& each) { return each.empty() || each.starts_with(ours); });
  const std::string folder = ours + abi::option_for(abi);
  std::error_code ignored;
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(folder, ignored),
                                              {});
  if (files.empty())
    throw launch_error(
        1, fmt::format("the program needs the libraries in {}, which are missing", folder));
  list.insert(list.end(), files.begin(), files.end());
  set_behind_env(what, "LD_PRELOAD", boost::join(list, " "));
}

void put_stand_ins_on_path(program& what, abi::binary_interface abi) {
  const std::string folder = private_folder() / abi::option_for(abi);
  if (folder.find(':') != std::string::npos) return;
  std::vector<std::string> list = entries_of(what, "LD_LIBRARY_PATH", ":");
  std::erase(list, folder);
  list.insert(list.begin(), folder);
  set_behind_env(what, "LD_LIBRARY_PATH", boost::join(list, ":"));
}

} // namespace herald::launcher
