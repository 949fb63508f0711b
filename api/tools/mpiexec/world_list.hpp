#pragma once

#include <list>
#include <set>

#include "api/tools/mpiexec/host_bindings.hpp"
#include "api/tools/mpiexec/pseudo_terminal.hpp"
#include "api/tools/mpiexec/terminal_input.hpp"
#include "api/tools/mpiexec/world.hpp"

namespace herald::launcher {

/// Starts a job's ranks and those that they spawn, and keeps each world while a rank of it runs.
class world_list {
public:
  /// The ranks join the process group `group`.
  world_list(abi_option abi, pid_t group, terminal_input& input, output& streams)
      : abi_(abi), group_(group), input_(input), output_(streams) {}

  /// Starts the first world. All ranks, spawned ones too, get `signal_mask`. Throws `launch_error`.
  void start(const job_request& request, const host_bindings& bindings,
             const sigset_t& signal_mask);

  /// Spawns what ranks have asked for, or tells them why not.
  void serve_orders(bool is_ending);

  void signal_ranks(int number) const;

  struct exit {
    world* comm_world;
    unsigned rank;
    int status; ///< From `waitpid`.
  };

  /// Returns the ranks that have exited, with the process `first` at the front if it is one of
  /// them. What any rank has said until then has been read.
  std::vector<exit> reap(pid_t first);
  void forget_ended();

  bool any_running() const { return running_ != 0; }
  std::set<pid_t> running_processes() const;

  std::list<world>::iterator begin() { return worlds_.begin(); }
  std::list<world>::iterator end() { return worlds_.end(); }

private:
  void raise_open_files();
  rlimit open_files_among(rlim_t ranks) const;
  void launch(world& comm_world, const host_bindings* bindings, std::optional<unsigned> input_rank);
  std::optional<std::string> spawn(std::string_view encoded, const program& parent);

  const abi_option abi_;
  const pid_t group_;
  terminal_input& input_;
  output& output_;
  const std::optional<winsize> terminal_ = output_terminal();
  sigset_t signal_mask_{};
  rlimit original_files_{};
  std::list<world> worlds_;
  unsigned spawned_ = 0;
  unsigned running_ = 0;
};

} // namespace herald::launcher
