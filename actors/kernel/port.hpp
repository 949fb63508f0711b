#pragma once

#include <cstring>
#include <functional>
#include <type_traits>

#include "actors/kernel/actor.hpp"

namespace herald::actors {

/// Where one type of data message goes. It shows nothing of the actor behind it.
///
/// A message may declare `handle_in_place`, which the one class that accepts it defines. Lenders
/// then call the handler by that name and not through a pointer, so the linker can inline it.
template <class Message>
class port {
public:
  port() = default;

  template <class State>
  explicit port(State* state) : target_(state), handler_(run<State>) {}

  /// For a message that a part of the actor's state handles.
  port(actor& target, actor::handler handler) : target_(&target), handler_(handler) {}

  /// Runs the handler on this thread, if the actor's turn is free and no mail waits.
  bool lend(const Message& message) const { return lend_kept(message) || lend_unkept(message); }

  // Its two halves, as in `actor`.

  bool lend_kept(const Message& message) const {
    actor& target = *target_;
    return target.lend_kept([&] { handle_lent(target, message); });
  }

  /// Like `run_timed` this takes a copy, so that its callers can leave the message in registers.
  [[gnu::noinline, gnu::flatten]] bool lend_unkept(Message message) const {
    return target_->lend_unkept([&] { handle_lent(*target_, message); });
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
  static constexpr bool counts = !requires { Message::is_routine; };
  static constexpr bool blocks = requires { Message::may_block; }; ///< That is no busy time.

  void handle_lent(actor& target, const Message& message) const {
    if (!blocks && target.count_lending(counts)) [[unlikely]]
      return run_timed(message);
    if constexpr (requires { handle_in_place(target, message); }) {
      handle_in_place(target, message);
    } else {
      handler_(target, &message);
    }
  }

  [[gnu::noinline]] void run_timed(Message message) const {
    target_->run_timed(handler_, &message, counts);
  }

  /// A handler is one straight function. Its rare branches are marked `noinline` to keep it small.
  template <class State>
  [[gnu::flatten]] static void run(actor& target, const void* message) {
    static_cast<State&>(target).handle(*static_cast<const Message*>(message));
  }

  actor* target_ = nullptr;
  actor::handler handler_ = nullptr;
};

/// Where one type of control message goes. Calling it sends ordinary CAF mail, from any thread.
template <class Message>
using control_port = std::function<void(Message)>;

} // namespace herald::actors
