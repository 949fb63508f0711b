#pragma once

#include <mutex>

#include <herald/runtime.hpp>

#include "actors/completion/completion_list.hpp"
#include "api/cpp/callback_thread.hpp"
#include "api/settings/settings.hpp"

namespace herald::detail {

/// A core, and what the C++ interface keeps beside it. Every handle shares it, so none can outlive
/// the core that it calls. MPI's runtime is one of these too.
class runtime_state {
public:
  /// Joins the process's job. Throws `config::bad_setting` or `std::runtime_error` if it cannot.
  static std::shared_ptr<runtime_state> start(const settings& overrides, log_sink log);

  /// Ends the core and leaves the job. It must come before the last handle goes.
  void stop() noexcept;

  bool inherited() const { return core->inherited(); }

  /// Frees the detached operations that have ended. Users' destructors run here.
  void tidy() {
    detached_sends.run_ready();
    detached_others.run_ready();
  }

  /// Logs the exception in flight.
  void warn_of_exception(std::string_view context) const noexcept;

  const log_sink log;
  const std::size_t max_calls;
  const std::unique_ptr<actors::core> core;
  actors::completion_list detached_sends; ///< `stop` waits for these.
  actors::completion_list detached_others;
  callback_thread callbacks;

private:
  runtime_state(const config::loaded& loaded, log_sink sink);

  const actors::duration stop_timeout_;

  std::once_flag stopped_;
};

struct communicator_state {
  communicator_state(std::shared_ptr<runtime_state> owner, actors::communicator members)
      : runtime(std::move(owner)),
        team(std::move(members)),
        calls_out(static_cast<std::size_t>(team.members.size())) {}

  actors::core& core() const { return *runtime->core; }

  std::shared_ptr<runtime_state> runtime;
  actors::communicator team;
  std::atomic<std::uint64_t> calls_made{0};
  std::vector<std::atomic<std::uint32_t>> calls_out; ///< To each rank.
};

/// The text of the exception in flight.
std::string describe_exception();

error stopped_error(const runtime_state& runtime);

} // namespace herald::detail
