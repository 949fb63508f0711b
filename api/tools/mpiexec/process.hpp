#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <optional>

#include "api/tools/mpiexec/job_request.hpp"
#include "memory/machine/cpus.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::launcher {

struct pipe_ends {
  pipe_ends();
  pipe_ends(memory::descriptor from, memory::descriptor to)
      : reader(std::move(from)), writer(std::move(to)) {}

  memory::descriptor reader;
  memory::descriptor writer;
};

/// A small process, shown as `herald-guardian`, that leads the ranks' process group, and kills that
/// group when the launcher ends. It waits on a pipe, so it notices even SIGKILL, and it reaches the
/// ranks' children too.
class watchdog {
public:
  watchdog();
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog();

  pid_t group() const { return process_; }

private:
  memory::descriptor lifeline_;
  pid_t process_;
};

struct rank_setup {
  const program* what;
  std::map<std::string, std::string> variables;
  std::array<int, 3> streams; ///< Standard input, output and error.
  int pmi_socket;
  pid_t group;
  std::optional<memory::cpu_set> cpus;
  sigset_t signal_mask;
  rlimit open_files;
  bool recorded; ///< For `--report` and `--trace`, which show the first job.
};

/// A program could not be started. `status` is what a shell would exit with.
struct launch_error : std::runtime_error {
  launch_error(int exit_status, const std::string& message)
      : runtime_error(message), status(exit_status) {}

  int status;
};

/// The first executable `origin/FOLDER/name`, for the folders in a list such as `PATH`.
std::optional<std::filesystem::path> find_program(const std::string& name,
                                                  const std::string& folders,
                                                  const std::filesystem::path& origin = {});

/// The file that a rank of this host would run. Empty if there is none.
std::filesystem::path file_of(const program& what);

/// Starts a rank, and returns once it runs its program. Throws `launch_error` if it cannot.
pid_t start_rank(const rank_setup& setup);

/// For a forked child in a process group of its own, which would be stopped if it read the
/// terminal. With no terminal, opening /dev/tty is an error instead.
void leave_terminal();

/// For a forked child: enters a program's folder and runs it in place of this one. If it cannot, it
/// says why and exits as a shell would.
[[noreturn]] void become_program(const program& what, const sigset_t& signal_mask);

} // namespace herald::launcher
