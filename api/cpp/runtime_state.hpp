#pragma once

#include <mutex>

#include <herald/runtime.hpp>

#include "actors/client/checkpoint/writer.hpp"
#include "actors/client/completion/completion_list.hpp"
#include "api/cpp/callback_thread.hpp"
#include "api/cpp/program_metrics.hpp"
#include "api/settings/settings.hpp"

namespace herald::detail {

/// A core, and what the C++ interface keeps beside it. Every handle shares it, so none can outlive
/// the core that it calls. MPI's runtime is one of these too.
class runtime_state {
public:
  using joiner = std::function<std::unique_ptr<transport::bootstrap>()>;

  /// Joins a job. Throws `config::bad_setting` or `std::runtime_error` if it cannot.
  static std::shared_ptr<runtime_state> start(const settings& overrides, log_sink log,
                                              const joiner& join = transport::join_job);

  /// Ends the core and leaves the job. It must come before the last handle goes.
  void stop() noexcept;

  bool inherited() const { return core->inherited(); }

  result<snapshot> take_snapshot() const;

  /// Frees the detached operations that have ended. Users' destructors run here.
  void tidy() {
    detached_sends.run_ready();
    detached_others.run_ready();
  }

  /// Waits for detached sends until `enough`, or for `HERALD_STOP_TIMEOUT`.
  void finish_detached_sends(actors::condition enough) {
    detached_sends.run_until(enough, core->progress().now() + stop_timeout_);
  }

  /// Logs the exception in flight.
  void warn_of_exception(std::string_view context) const noexcept;

  const log_sink log;
  const bool checks_calls;
  const bool handles_signals;
  std::atomic<bool> has_stopped{false}; ///< No turn is held any more.
  const std::unique_ptr<actors::core> core;
  actors::completion_list detached_sends; ///< `stop` waits for these.
  actors::completion_list detached_others;
  actors::checkpoint::writer checkpoints;
  callback_thread callbacks;
  program_metrics own_metrics;

private:
  runtime_state(const config::loaded& loaded, log_sink sink, const joiner& join);

  const actors::duration stop_timeout_;

  std::once_flag stopped_;
};

struct communicator_state {
  communicator_state(std::shared_ptr<runtime_state> owner, actors::communicator members)
      : runtime(std::move(owner)), core_comm(std::move(members)) {}

  actors::core& core() const { return *runtime->core; }

  /// False in a forked child, once its endpoint has closed, and for a world that is none.
  bool usable() const {
    return !runtime->inherited() && !(service && service->closed) && !launcher_trouble;
  }

  std::shared_ptr<runtime_state> runtime;
  actors::communicator core_comm;
  std::shared_ptr<transport::service> service; ///< Set for an endpoint's.
  std::string service_address;
  std::atomic<std::size_t> detached_sends{0};
  std::atomic<std::size_t> unseen_receives{0}; ///< Started, and their owners not told of the end.
  std::function<bool()> has_mpi_receive;       ///< The same for its MPI side, if it has one.

  /// Set for the world of a process whose launcher Herald cannot talk to. It says so.
  std::unique_ptr<std::string> launcher_trouble;
  mutable std::once_flag has_warned;
};

/// The text of the exception in flight.
std::string describe_exception();

error stopped_error(const runtime_state& runtime);
[[gnu::cold, gnu::noinline]] error stopped_error(const communicator_state& state);

} // namespace herald::detail
