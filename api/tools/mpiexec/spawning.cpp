#include "api/tools/mpiexec/spawning.hpp"

#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "api/tools/mpiexec/process.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {
namespace {

/// A bare name is looked for in the hint's folders, in `PATH` and beside the parent. What is not
/// found stays as it is, since it may be in the folder where it will run.
std::string locate(const transport::spawn_request::command& wanted,
                   const std::filesystem::path& origin, const program& parent) {
  const std::string& name = wanted.arguments.front();
  std::string folders = wanted.search_path;
  if (name.find('/') == std::string::npos) folders += fmt::format(":{}", parent.variable("PATH"));
  return find_program(name, folders + ":.", origin).value_or(name);
}

} // namespace

std::vector<program> programs_for(const transport::spawn_request& order, const program& parent,
                                  unsigned running) {
  const std::filesystem::path origin = order.origin;
  std::vector<program> programs;
  for (const transport::spawn_request::command& each : order.commands) {
    if (each.ranks == 0 || (!order.leaves_this_host() && each.ranks > max_local_ranks - running))
      throw std::runtime_error(fmt::format("one host takes at most {} ranks", max_local_ranks));
    running += each.ranks;
    program& added = programs.emplace_back(
        program{each.ranks, each.arguments, parent.environment, origin / each.directory});
    added.inherited = parent.inherited;
    added.arguments.front() = locate(each, origin, parent);
    added.environment["HERALD_RESTART"] = "none"; // A checkpoint is of one job.
  }
  // A universe that a spawn has outgrown would seem to have no room for the children's parents.
  const std::optional<int> universe =
      transport::pmi::parse_integer(parent.variable(transport::universe_variable));
  if (universe && std::cmp_less(*universe, running)) {
    for (program& each : programs)
      each.environment[transport::universe_variable] = std::to_string(running);
  }
  return programs;
}

void announce_universe(unsigned size, unsigned cores) {
  if (cores > size) ::setenv(transport::universe_variable, std::to_string(cores).c_str(), 0);
}

} // namespace herald::launcher
