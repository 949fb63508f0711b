#include "api/tools/watch/selection.hpp"

#include <set>
#include <system_error>

#include <fmt/core.h>

#include "actors/metrics/process_facts.hpp"

namespace herald::watch {
namespace {

std::vector<snapshot> runtimes_of(pid_t process) {
  try {
    return actors::snapshots_of_process(process);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::no_such_file_or_directory)
      throw std::runtime_error(fmt::format("there is no process {}", process));
    throw std::runtime_error(fmt::format(
        "cannot inspect process {}: {}{}", process, failure.code().message(),
        failure.code() == std::errc::permission_denied ? "; only its own user and root may" : ""));
  }
}

bool descends_from(pid_t process, pid_t ancestor) {
  while (const std::optional<actors::process_facts> facts = actors::facts_of(process)) {
    process = facts->parent;
    if (process == ancestor) return true;
  }
  return false;
}

} // namespace

std::vector<snapshot> select(pid_t process, extent wanted) {
  std::vector<snapshot> own = runtimes_of(process);
  if (!own.empty() && wanted == extent::that_rank) return own;
  std::vector<snapshot> all = actors::snapshots_on_host();
  std::set<std::string> jobs;
  for (const snapshot& each : all) {
    if (own.empty() ? descends_from(each.pid, process) : each.pid == process)
      jobs.insert(each.who.job);
  }
  std::erase_if(all, [&](const snapshot& each) { return !jobs.contains(each.who.job); });
  if (all.empty()) {
    throw std::runtime_error(fmt::format(
        "process {} runs no Herald, and has started no rank that does on this host", process));
  }
  return all;
}

} // namespace herald::watch
