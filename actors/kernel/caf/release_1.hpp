#pragma once

// Herald's actors on CAF 1.x. release_0_17.hpp gives the same names.

#include <mutex>
#include <optional>
#include <vector>

#include <caf/action.hpp>
#include <caf/actor_clock.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/anon_mail.hpp>
#include <caf/detail/actor_system_access.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/init_global_meta_objects.hpp>
#include <caf/logger.hpp>
#include <caf/scheduler.hpp>

#include "actors/kernel/caf/turn_bound.hpp"
#include "memory/os/signals_blocked.hpp"

namespace herald::actors {

inline constexpr std::string_view caf_release = CAF_VERSION_STR;

/// The CAF actor that owns a `State`.
///
/// A type of message would need an id in a table that the whole process shares, and the program may
/// have taken any. So a control message travels inside one of CAF's actions.
template <class State, class Messages = typename State::control>
class hosted final : public caf::event_based_actor, public turn_bound {
public:
  using handle = caf::actor;

  /// Takes the state ready made, since CAF's storage does not honour its alignment.
  hosted(caf::actor_config& config, std::unique_ptr<State> state)
      : event_based_actor(config),
        turn_bound(*this, *state, &home_system().scheduler()),
        state_(std::move(state)) {}

  /// Sends a control message, from any thread.
  template <class Message>
  static void post(const handle& target, Message message) {
    auto* const self = caf::actor_cast<hosted*>(target);
    caf::anon_mail(caf::make_single_shot_action([self, message = std::move(message)] {
      if constexpr (std::is_same_v<Message, dismissal>) {
        self->quit();
      } else {
        self->state_->count_control_message();
        self->state_->receive(message);
      }
    })).send(target);
  }

  /// Has `on_end` run under this actor's turn when the other has ended.
  void watch(const handle& other, std::function<void(const caf::error&)> on_end) {
    monitor(other, std::move(on_end));
  }

  const char* name() const override { return state_->name().c_str(); }
  void on_exit() override { state_->on_stop(); }

  /// An actor with no behaviour would end.
  caf::behavior make_behavior() override {
    return {[](caf::unit_t) {}};
  }

private:
  std::unique_ptr<State> state_;
};

/// A CAF scheduler with no threads: it passes each actor that has mail to the scheduler.
class coordinator final : public caf::scheduler {
public:
  void schedule(caf::resumable* job) override {
    if (auto* ours = dynamic_cast<turn_bound*>(job)) return ours->request_resume();
    servers_.push_back(job); // CAF's own servers, whose only mail is their exit at shutdown.
  }

  void delay(caf::resumable* job) override { schedule(job); }
  void start() override {}

  void stop() override {
    while (!servers_.empty()) {
      for (caf::resumable* job : std::exchange(servers_, {})) {
        job->resume(this, SIZE_MAX);
        job->deref_resumable();
      }
    }
  }

private:
  std::vector<caf::resumable*> servers_;
};

/// An actor system on Herald's coordinator, which any thread may make and any other destroy.
class turn_system {
public:
  turn_system() {
    static std::once_flag has_types;
    std::call_once(has_types, [] { caf::core::init_global_meta_objects(); });
    const memory::signals_blocked guard; // CAF starts two threads of its own, which only sleep.
    system_.emplace(config_);
    system_->await_actors_before_shutdown(false);
    forget_logger();
  }

  template <class Hosted, class State>
  caf::actor spawn(std::unique_ptr<State> state) {
    caf::actor made = system_->spawn<Hosted, caf::lazy_init>(std::move(state));
    forget_logger();
    return made;
  }

private:
  /// Herald's actors set no CAF timeouts.
  struct no_clock final : caf::actor_clock {
    caf::disposable schedule(time_point /*when*/, caf::action /*work*/) override { return {}; }
  };

  struct system final : caf::actor_system {
    explicit system(caf::actor_system_config& config) : actor_system(config, set_up, nullptr) {}

    static void set_up(caf::actor_system& made, caf::actor_system_config& /*config*/, void*) {
      caf::detail::actor_system_access access(made);
      access.clock(std::make_unique<no_clock>());
      access.scheduler(std::make_unique<coordinator>());
    }
  };

  /// CAF leaves a reference to the system's logger in the thread that has called it.
  static void forget_logger() { caf::logger::current_logger(nullptr); }

  caf::actor_system_config config_;
  std::optional<system> system_;
};

} // namespace herald::actors
