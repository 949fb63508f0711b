#pragma once

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#if defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

#include "actors/kernel/caf/coordinator.hpp"

namespace herald::actors {

/// Marks a type as a control message, which never leaves its process and so needs no serialisation.
template <class Content>
struct sealed {
  Content content;
};

} // namespace herald::actors

template <class Content>
struct caf::allowed_unsafe_message_type<herald::actors::sealed<Content>> : std::true_type {};

namespace herald::actors {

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
  /// Takes the state ready made, since CAF's storage does not honour its alignment.
  hosted(caf::actor_config& config, std::unique_ptr<State> state)
      : base(config), turn_bound(*this, *state), state_(std::move(state)) {
    this->set_exception_handler([this](caf::scheduled_actor*, std::exception_ptr& thrown) {
      state_->free_spare_memory();
      try {
        std::rethrow_exception(thrown);
      } catch (const std::exception& failure) {
        return caf::make_error(caf::sec::runtime_error, std::string(failure.what()));
      }
    });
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
};

} // namespace herald::actors
