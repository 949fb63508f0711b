#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "memory/encoding/run_list.hpp"
#include "memory/machine/cpus.hpp"
#include "transport/bootstrap/spawn_request.hpp"

namespace herald::transport {

/// A process's place in its job.
struct job_place {
  unsigned rank = 0;
  unsigned size = 1;
  unsigned ranks_on_host = 1;
  unsigned program = 0;      ///< Which of the launcher's programs this process runs.
  memory::cpu_set host_cpus; ///< What the whole job may use on this host.
  /// False only if the launcher says that all ranks are on this host, and this process is in the
  /// launcher's network namespace.
  bool spans_hosts = false;
  std::string job{}; ///< Known alike to all its ranks, and to no other job on their hosts.
  /// A number for each rank's host. It is the same on all ranks, or empty on all: where they share
  /// one host.
  memory::run_list hosts{};
};

/// How the processes of a job find each other. Any thread may call it. Failures are thrown as
/// `std::runtime_error`.
class bootstrap {
public:
  virtual ~bootstrap() = default;

  virtual const job_place& place() const = 0;

  /// Publishes this rank's addresses. It returns once every rank has, unless the job was joined
  /// without waiting.
  virtual void exchange(const std::string& addresses) = 0;

  /// Returns what a rank published. It may wait for the launcher, unless `has_addresses_of` the
  /// rank.
  virtual std::string addresses_of(unsigned rank) = 0;

  /// True of rank 0, whose address list names the job, once every rank has published.
  virtual bool has_addresses_of(unsigned /*rank*/) const { return true; }

  /// Tells the launcher that the link to a rank has broken, so that it can tell the first failure
  /// from those that follow. `rank` is empty for a rank of another job. This never waits.
  virtual void report_loss(std::optional<unsigned> /*rank*/) {}

  /// Has another job started, and returns once all its programs run.
  virtual void spawn(const spawn_request& /*order*/) {
    throw std::runtime_error("this job cannot start processes");
  }

  /// How to reach the process that spawned this job, if one did.
  virtual std::optional<std::string> parent_address() { return std::nullopt; }

  /// Tells the launcher that this rank's exit will be no failure.
  virtual void finish() = 0;

  /// Asks the launcher to end the whole job with `status`. `caused_by_peer` says that this rank
  /// is only reacting to another one's death. The caller then exits.
  virtual void abort(int status, bool caused_by_peer) = 0;
};

/// A job that holds only the caller, whatever launcher started the process.
std::unique_ptr<bootstrap> make_job_of_one();

/// Joins the job that the environment describes. With no launcher, that is a job of one. Throws
/// under a launcher that Herald cannot talk to, since each process would take itself for rank 0.
std::unique_ptr<bootstrap> join_job();

/// The same, but only `addresses_of` waits for the other ranks.
std::unique_ptr<bootstrap> join_job_without_waiting();

/// If the environment shows a launcher that Herald cannot talk to, says so and what to do.
std::optional<std::string> foreign_launcher();

/// Says that this process will start no further runtime. Most launchers let it join only once, so
/// they hear that it has finished only after this call, which `exit` makes too. They fail a job
/// whose rank ends before that, by `_exit` or `exec`.
void expect_no_more_runtimes() noexcept;

} // namespace herald::transport
