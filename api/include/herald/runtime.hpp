#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <herald/channel.hpp>
#include <herald/endpoint.hpp>
#include <herald/metrics.hpp>

namespace herald {

/// Values for settings, by the names of their variables: `{{"HERALD_PROGRESS", "manual"}}`.
/// They take precedence over the environment. `herald info` lists them all.
using settings = std::map<std::string, std::string>;

/// Takes a runtime's warnings, a line at a time. It may run on any thread, and must not call
/// Herald.
using log_sink = std::function<void(std::string_view)>;

/// This process's part in a job. Destroying it stops it.
class HERALD_API runtime {
public:
  /// Joins the launcher's job, and returns once all its ranks have. A process that has no
  /// launcher is a job of one. A process may start any number of runtimes, which share nothing; all
  /// ranks start theirs in the same order. With no `log`, warnings go to stderr.
  ///
  /// Under a launcher that Herald cannot talk to, services work, and the world's operations fail.
  static result<runtime> start(const settings& overrides = {}, log_sink log = {});

  /// Starts a job of one, whatever launcher this process has or has inherited.
  static result<runtime> start_alone(const settings& overrides = {}, log_sink log = {});

  runtime(runtime&& other) noexcept = default;
  runtime& operator=(runtime other) noexcept {
    world_.swap(other.world_);
    return *this;
  }
  ~runtime() { stop(); }

  /// All ranks of the job. Not for a runtime that has been moved from.
  communicator world() const { return detail::access::make<communicator>(world_); }

  /// Starts a service at `address`, which is `host:port` or `[IPv6]:port`. Port 0 takes a free one.
  result<endpoint> listen(std::string_view address, const listen_options& options) const;

  /// Connects to a service. Looking up a host's name blocks this call; the rest does not.
  operation<endpoint> async_connect(std::string_view address, const connect_options& options) const;

  result<endpoint> connect(std::string_view address, const connect_options& options) const {
    return async_connect(address, options).wait();
  }

  /// Gives a channel that connects to a service when it has a call, and again whenever that
  /// connection has ended. A call waits for one for `retry_for`.
  result<channel> open_channel(std::string_view address, const connect_options& options) const;

  /// The next rank of the job that has failed, with the cause in `left`. Each is given once, to one
  /// of these, even if it failed before the first call. By then the sends and receives that needed
  /// it have ended. Only a job that keeps going outlives a failure.
  operation<peer_event> async_failure() const;

  /// This rank's metrics now, or its last ones once it has stopped. Any thread may ask, and it
  /// waits for no actor. A forked child gets `errc::stopped`.
  result<herald::snapshot> snapshot() const;

  /// Adds a number to this rank's metrics, in the scope "program". The same name and key give the
  /// same counter again.
  result<counter> add_counter(const counter_options& options) const;

  /// Adds an actor of the program's own to this rank's metrics. It is listed while any copy lives.
  result<actor_metrics> add_actor(std::string_view name) const;

  /// Stops this rank, without waiting for the others. Completed sends still arrive, and detached
  /// ones get `HERALD_STOP_TIMEOUT` to do so. Other operations that are pending, and any started
  /// later, end with `errc::stopped`.
  void stop() noexcept;

private:
  friend detail::access;

  explicit runtime(std::shared_ptr<detail::communicator_state> world) : world_(std::move(world)) {}

  std::shared_ptr<detail::communicator_state> world_;
};

} // namespace herald
