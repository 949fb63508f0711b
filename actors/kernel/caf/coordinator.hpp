#pragma once

// All use of CAF's scheduler interfaces, which later releases of CAF rewrite.

#include <atomic>
#include <optional>
#include <vector>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/detail/simple_actor_clock.hpp>
#include <caf/execution_unit.hpp>
#include <caf/logger.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

#include "actors/kernel/actor.hpp"

namespace herald::actors {

/// Surrounds a call that starts a system or spawns. CAF leaves a reference to the system's logger
/// in such a thread, and the system's destructor would wait for ever for a user's thread to drop
/// it.
struct logger_loan {
  logger_loan() = default;
  logger_loan(const logger_loan&) = delete;
  logger_loan& operator=(const logger_loan&) = delete;
  ~logger_loan() { caf::logger::set_current_actor_system(nullptr); }
};

/// Lets the holder of an actor's turn, and nobody else, resume its CAF side.
class turn_bound : public control_mailbox {
public:
  turn_bound(caf::scheduled_actor& self, actor& state) : self_(self), state_(state) {
    state.attach(*this);
  }

  /// CAF wants the actor resumed, and has added a reference to it.
  void request_resume() {
    wanted_ = true;
    state_.schedule();
  }

  bool deliver() final {
    if (!wanted_ || !wanted_.exchange(false)) return true;
    const caf::resumable::resume_result result = self_.resume(&unit(), messages_per_resume);
    if (result == caf::resumable::resume_later) {
      request_resume();
    } else {
      self_.intrusive_ptr_release_impl();
    }
    return result != caf::resumable::done;
  }

  void fail(std::string_view reason) final {
    self_.cleanup(caf::make_error(caf::sec::runtime_error, std::string(reason)), &unit());
  }

  /// Ends the actor if it still lives, once no thread runs it any more.
  void close() { self_.cleanup(caf::exit_reason::user_shutdown, &unit()); }

  /// Drops the reference of a resume that will never come. Follows every actor's `close`.
  void forget_resume() {
    if (wanted_.exchange(false)) self_.intrusive_ptr_release_impl();
  }

protected:
  virtual ~turn_bound() = default;

private:
  static constexpr std::size_t messages_per_resume = 256;

  /// Forwards to the coordinator.
  caf::execution_unit& unit() { return *self_.home_system().dummy_execution_unit(); }

  caf::scheduled_actor& self_;
  actor& state_;
  std::atomic<bool> wanted_{false};
};

/// A CAF scheduler with no threads: it passes each actor that has mail to the scheduler.
class coordinator final : public caf::scheduler::abstract_coordinator {
public:
  using abstract_coordinator::abstract_coordinator;

  void enqueue(caf::resumable* job) override {
    if (auto* ours = dynamic_cast<turn_bound*>(job)) return ours->request_resume();
    servers_.push_back(job); // CAF's own servers, whose only mail is their exit at shutdown.
  }

  caf::actor_clock& clock() noexcept override { return clock_; }
  bool detaches_utility_actors() const override { return false; }

  /// The base class would start a thread that prints to stdout.
  void start() override {}

  void stop() override {
    while (!servers_.empty()) {
      for (caf::resumable* job : std::exchange(servers_, {})) cleanup_and_release(job);
    }
  }

private:
  std::vector<caf::resumable*> servers_;
  caf::detail::simple_actor_clock clock_; ///< Herald's actors set no CAF timeouts.
};

/// An actor system on Herald's coordinator, which any thread may make and any other destroy.
class turn_system {
public:
  turn_system() {
    config_.module_factories.emplace_back(
        [](caf::actor_system& system) -> caf::actor_system::module* {
          return new coordinator(system);
        });
    const logger_loan loan;
    system_.emplace(config_);
    system_->await_actors_before_shutdown(false);
  }

  caf::actor_system* operator->() { return &*system_; }

private:
  caf::actor_system_config config_;
  std::optional<caf::actor_system> system_;
};

} // namespace herald::actors
