#include "api/tools/mpiexec/process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include <fmt/core.h>

#include "actors/metrics/records.hpp"
#include "transport/bootstrap/launcher_sockets.hpp"

namespace herald::launcher {
namespace {

using memory::checked;

/// What a child tells the launcher if it cannot become a rank.
struct exec_failure {
  bool in_directory;
  int error;
};

/// A rank needs the launchers' own variables to join its job.
bool is_passed(std::string_view entry, const program& what) {
  if (!what.inherited) return true;
  const std::string name(entry.substr(0, entry.find('=')));
  constexpr std::array needed{"PMI_",   "PMIX_",   "MPI_LOCAL",         "MPIEXEC_",
                              "SLURM_", "SLURMD_", "OMPI_MCA_allocator"};
  return what.inherited->contains(name) || what.environment.contains(name) ||
         std::ranges::any_of(needed, [&](const char* start) { return name.starts_with(start); });
}

std::optional<std::filesystem::path> in_search_path(const program& what) {
  const std::string& name = what.arguments.front();
  if (name.find('/') != std::string::npos) return std::nullopt;
  std::error_code ignored;
  return find_program(name, what.search_path, std::filesystem::current_path(ignored));
}

/// Returns only if it fails.
exec_failure execute(const program& what) {
  // A path that works from here keeps working after -wdir. A bare name may be in this folder too.
  const std::string name = in_search_path(what).value_or(what.arguments.front());
  std::error_code ignored;
  const std::string from_here = std::filesystem::absolute(name, ignored);
  const bool is_here = std::filesystem::is_regular_file(from_here, ignored);
  if (const std::string& directory = what.directory; !directory.empty()) {
    if (::chdir(directory.c_str()) != 0) return {true, errno};
    ::setenv("PWD", std::filesystem::current_path(ignored).c_str(), 1);
  }
  std::vector<char*> arguments;
  arguments.reserve(what.arguments.size() + 1);
  for (const std::string& each : what.arguments)
    arguments.push_back(const_cast<char*>(each.c_str()));
  arguments.push_back(nullptr);
  std::vector<char*> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    if (is_passed(*each, what)) variables.push_back(*each);
  }
  variables.push_back(nullptr);
  ::execvpe(name.c_str(), arguments.data(), variables.data());
  if (errno == ENOENT && is_here) ::execve(from_here.c_str(), arguments.data(), variables.data());
  return {false, errno};
}

/// Runs in the child. The launcher has one thread, so anything may be called here.
exec_failure become_rank(const rank_setup& setup, pid_t launcher) {
  ::setpgid(0, setup.group);
  leave_terminal();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL); // In case the watchdog is killed along with the launcher.
  if (::getppid() != launcher) ::_exit(1);
  for (int stream = 0; stream < 3; ++stream)
    ::dup2(setup.streams.at(static_cast<unsigned>(stream)), stream);
  ::fcntl(setup.pmi_socket, F_SETFD, 0);
  if (setup.cpus) setup.cpus->bind_this_thread();
  ::setrlimit(RLIMIT_NOFILE, &setup.open_files);
  for (const auto& [name, value] : setup.variables) ::setenv(name.c_str(), value.c_str(), 1);
  ::unsetenv(transport::supervisor_variable); // This launcher may be a rank of another's job.
  if (!setup.recorded) ::unsetenv(actors::records_variable);
  ::sigprocmask(SIG_SETMASK, &setup.signal_mask, nullptr);
  return execute(*setup.what);
}

launch_error explain(const exec_failure& failure, const program& what) {
  const char* cause = std::strerror(failure.error);
  if (failure.in_directory) return {1, fmt::format("cannot enter {}: {}", what.directory, cause)};
  return {failure.error == ENOENT ? 127 : 126,
          fmt::format("cannot run {}: {}", what.arguments.front(), cause)};
}

} // namespace

pipe_ends::pipe_ends() {
  std::array<int, 2> fds{};
  checked(::pipe2(fds.data(), O_CLOEXEC), "creating a pipe");
  reader = memory::descriptor(fds[0]);
  writer = memory::descriptor(fds[1]);
}

watchdog::watchdog() {
  pipe_ends line;
  process_ = checked(::fork(), "starting a process");
  if (process_ == 0) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_NAME, "herald-guardian");
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    line.writer = {};
    for (int stream = 0; stream < 3; ++stream) ::close(stream);
    char nothing = 0;
    memory::uninterrupted([&] { return ::read(line.reader.get(), &nothing, 1); });
    ::kill(0, SIGKILL);
  }
  ::setpgid(process_, process_); // Here too, since either may run first.
  lifeline_ = std::move(line.writer);
}

watchdog::~watchdog() {
  ::kill(-process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

std::optional<std::filesystem::path> find_program(const std::string& name,
                                                  const std::string& folders,
                                                  const std::filesystem::path& origin) {
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    std::filesystem::path candidate = origin / folder / name;
    std::error_code ignored;
    if (!folder.empty() && std::filesystem::is_regular_file(candidate, ignored) &&
        ::access(candidate.c_str(), X_OK) == 0)
      return candidate;
  }
  return std::nullopt;
}

std::filesystem::path file_of(const program& what) {
  if (const auto listed = in_search_path(what)) return *listed;
  const std::string& name = what.arguments.front();
  const bool is_bare = name.find('/') == std::string::npos;
  const auto found =
      find_program(name, std::string(is_bare ? what.variable("PATH") : "."), what.directory);
  return found ? *found : find_program(name, ".").value_or("");
}

pid_t start_rank(const rank_setup& setup) {
  pipe_ends report;
  const pid_t launcher = ::getpid();
  const pid_t child = checked(::fork(), "starting a process");
  exec_failure failure{};
  if (child == 0) {
    failure = become_rank(setup, launcher);
    ::_exit(::write(report.writer.get(), &failure, sizeof failure) > 0 ? 127 : 1);
  }
  report.writer = {};
  if (memory::uninterrupted(
          [&] { return ::read(report.reader.get(), &failure, sizeof failure); }) <= 0) {
    return child;
  }
  ::waitpid(child, nullptr, 0);
  throw explain(failure, *setup.what);
}

void leave_terminal() {
  if (const memory::descriptor terminal{::open("/dev/tty", O_RDONLY | O_CLOEXEC)})
    ::ioctl(terminal.get(), TIOCNOTTY);
}

void become_program(const program& what, const sigset_t& signal_mask) {
  ::sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  const launch_error failure = explain(execute(what), what);
  fmt::print(stderr, "mpiexec: {}\n", failure.what());
  ::_exit(failure.status);
}

} // namespace herald::launcher
