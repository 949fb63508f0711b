#include "actors/metrics/process_facts.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>

namespace herald::actors {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(pid_t process) {
  return "/proc/" + std::to_string(process);
}

fs::path folder_of(pid_t process, pid_t thread) {
  return folder_of(process) / "task" / std::to_string(thread);
}

std::vector<pid_t> numbers_in(const fs::path& folder) {
  std::vector<pid_t> numbers;
  std::error_code ended;
  for (fs::directory_iterator next(folder, ended), end; next != end; next.increment(ended)) {
    const std::string name = next->path().filename();
    if (pid_t number = 0;
        std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc{})
      numbers.push_back(number);
  }
  return numbers;
}

/// The last word of each line, which for `NSpid` is the innermost namespace's.
std::map<std::string, std::string> status_in(const fs::path& folder) {
  std::map<std::string, std::string> fields;
  std::ifstream file(folder / "status");
  for (std::string line; std::getline(file, line);)
    fields[line.substr(0, line.find(':'))] = line.substr(line.rfind('\t') + 1);
  return fields;
}

pid_t own_id_in(std::map<std::string, std::string>& status) {
  return std::atoi(status[status.contains("NSpid") ? "NSpid" : "Pid"].c_str());
}

/// True for a thread that waits, with no time limit, on a lock or a condition of its own process or
/// for one of `threads` to end. Only those who may trace the process get to see that.
bool waits_for_sibling(const fs::path& thread, const std::map<pid_t, pid_t>& threads) {
  std::ifstream file(thread / "syscall");
  long call = 0;
  std::uint64_t address = 0;
  std::uint64_t command = 0;
  std::uint64_t value = 0;
  std::uint64_t time_limit = 0;
  if (!(file >> call >> std::hex >> address >> command >> value >> time_limit)) return false;
  const std::uint64_t operation = command & static_cast<unsigned>(FUTEX_CMD_MASK);
  return call == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
         time_limit == 0 &&
         ((command & FUTEX_PRIVATE_FLAG) != 0 || threads.contains(static_cast<pid_t>(value)));
}

} // namespace

std::optional<process_facts> facts_of(pid_t process) {
  std::map<std::string, std::string> status = status_in(folder_of(process));
  if (status.empty()) return std::nullopt;
  const std::string& state = status["State"];
  return {{std::atoi(status["PPid"].c_str()), own_id_in(status),
           state.starts_with('T') || state.starts_with('t')}};
}

std::vector<pid_t> all_processes() {
  return numbers_in("/proc");
}

std::map<pid_t, pid_t> program_threads(pid_t process) {
  std::map<pid_t, pid_t> threads;
  for (const pid_t id : numbers_in(folder_of(process) / "task")) {
    std::map<std::string, std::string> status = status_in(folder_of(process, id));
    const std::string& name = status["Name"];
    const bool is_ours = name == "herald" || name == "herald-metrics" || name == "herald-inquiry";
    if (!status.empty() && (!is_ours || id == process)) threads[own_id_in(status)] = id;
  }
  return threads;
}

thread_census census_of(pid_t process, bool has_several_runtimes) {
  const std::map<pid_t, pid_t> threads = program_threads(process);
  thread_census census;
  for (const auto& [id, outer_id] : threads) {
    const fs::path folder = folder_of(process, outer_id);
    if (!has_several_runtimes && waits_for_sibling(folder, threads)) {
      census.switches_of_rest +=
          std::strtoull(status_in(folder)["voluntary_ctxt_switches"].c_str(), nullptr, 10);
    } else {
      census.free.push_back(id);
    }
  }
  return census;
}

} // namespace herald::actors
