#pragma once

// Herald's actors on CAF 0.17. release_1.hpp gives the same names.

#include <map>
#include <optional>
#include <vector>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/detail/simple_actor_clock.hpp>
#include <caf/execution_unit.hpp>
#include <caf/logger.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#if defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

#include "actors/kernel/caf/turn_bound.hpp"

namespace herald::actors {

inline constexpr std::string_view caf_release = "0.17";

/// Marks a type as a control message, which never leaves its process and so needs no serialisation.
template <class Content>
struct sealed {
  Content content;
};

} // namespace herald::actors

template <class Content>
struct caf::allowed_unsafe_message_type<herald::actors::sealed<Content>> : std::true_type {};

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

  template <class Hosted, class State>
  auto spawn(std::unique_ptr<State> state) {
    const logger_loan loan;
    return system_->spawn<Hosted, caf::lazy_init>(std::move(state));
  }

private:
  caf::actor_system_config config_;
  std::optional<caf::actor_system> system_;
};

template <class... Messages>
using interface =
    caf::typed_actor<caf::reacts_to<sealed<dismissal>>, caf::reacts_to<sealed<Messages>>...>;

/// The CAF actor that owns a `State`. Its typed interface is the state's list of control messages.
template <class State, class Messages = typename State::control>
class hosted;

template <class State, class... Messages>
class hosted<State, control_messages<Messages...>> final : public interface<Messages...>::base,
                                                           public turn_bound {
  using base = typename interface<Messages...>::base;

public:
  using handle = interface<Messages...>;

  /// Takes the state ready made, since CAF's storage does not honour its alignment.
  hosted(caf::actor_config& config, std::unique_ptr<State> state)
      : base(config),
        turn_bound(*this, *state, this->home_system().dummy_execution_unit()),
        state_(std::move(state)) {}

  /// Sends a control message, from any thread.
  template <class Message>
  static void post(const handle& target, Message message) {
    caf::anon_send(target, sealed<Message>{std::move(message)});
  }

  /// Has `on_end` run under this actor's turn when the other has ended.
  template <class Handle>
  void watch(const Handle& other, std::function<void(const caf::error&)> on_end) {
    watched_.emplace(other.id(), std::move(on_end));
    this->monitor(other);
    this->set_down_handler(
        [this](caf::down_msg& notice) { watched_.at(notice.source.id())(notice.reason); });
  }

  const char* name() const override { return state_->name().c_str(); }
  void on_exit() override { state_->on_stop(); }

  typename base::behavior_type make_behavior() override {
    return {[this](const sealed<dismissal>&) { this->quit(); },
            [this](const sealed<Messages>& message) {
              state_->count_control_message();
              state_->receive(message.content);
            }...};
  }

#if defined(__SANITIZE_THREAD__)
  // CAF's mailbox is in a library that is not instrumented, so its hand-off is spelled out here.
  using base::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* unit) override {
    __tsan_release(message.get());
    base::enqueue(std::move(message), unit);
  }
  caf::invoke_message_result consume(caf::mailbox_element& message) override {
    __tsan_acquire(&message);
    return base::consume(message);
  }
#endif

private:
  std::unique_ptr<State> state_;
  std::map<caf::actor_id, std::function<void(const caf::error&)>> watched_;
};

} // namespace herald::actors
