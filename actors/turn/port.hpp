#pragma once

#include <cstring>
#include <functional>
#include <type_traits>

#include "actors/turn/actor.hpp"

namespace herald::actors {

/// Where one type of data message goes. It shows nothing of the actor behind it.
template <class Message>
class port {
public:
  port() = default;

  template <class State>
  explicit port(State* state) : target_(state), handler_(run<State>) {}

  /// Runs the handler on this thread, if the actor's turn is free and no mail waits.
  bool lend(const Message& message) const {
    return target_->lend([&message, target = target_, handler = handler_] {
      target->run_lent(
          handler, &message, !requires { Message::is_routine; });
    });
  }

  /// Makes mail that runs the same handler.
  actor::mail wrap(const Message& message) const {
    static_assert(
        std::is_trivially_copyable_v<Message> && sizeof message <= sizeof(actor::mail::body),
        "this message can only be lent");
    actor::mail item{handler_, {}};
    std::memcpy(item.body.data(), &message, sizeof message);
    return item;
  }

  actor& target() const { return *target_; }

private:
  /// A handler is one straight function. Its rare branches are marked `noinline` to keep it small.
  template <class State>
  [[gnu::flatten]] static void run(actor& target, const void* message) {
    static_cast<State&>(target).handle(*static_cast<const Message*>(message));
  }

  actor* target_ = nullptr;
  actor::handler handler_ = nullptr;
};

/// Where one type of letter goes. Calling it sends ordinary CAF mail, from any thread.
template <class Letter>
using address = std::function<void(Letter)>;

} // namespace herald::actors
