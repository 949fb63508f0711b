#pragma once

// Results and calls as messages to the program's own CAF actors, in its own actor system. With
// CAF 1.x, the program gives their types ids, as it does for any message.
//
//   herald::deliver(world.async_receive({.tag = 7}), self);
//   return {[](herald::result<herald::message>& received) { ... }};

#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/config.hpp>
#include <caf/send.hpp>
#include <herald/herald.hpp>

#ifdef CAF_VERSION_MAJOR // Only 1.x has it.
#include <caf/anon_mail.hpp>
#endif

/// A result never leaves its process, so it needs no serialisation.
template <class T>
struct caf::allowed_unsafe_message_type<herald::result<T>> : std::true_type {};

template <>
struct caf::allowed_unsafe_message_type<herald::message> : std::true_type {};

template <class Reply>
struct caf::allowed_unsafe_message_type<herald::responder_of<Reply>> : std::true_type {};

namespace herald {
namespace detail {

template <class Receiver, class... Values>
void send_to_actor(const Receiver& receiver, Values... values) {
#ifdef CAF_VERSION_MAJOR // Only 1.x has it.
  caf::anon_mail(std::move(values)...).send(receiver);
#else
  caf::anon_send(receiver, std::move(values)...);
#endif
}

} // namespace detail

/// A handler for a `server`, which sends `(request, responder)` to an actor.
template <class Receiver>
class actor_handler {
public:
  explicit actor_handler(Receiver receiver) : receiver_(std::move(receiver)) {}

  template <class Request, class Reply>
  void operator()(Request request, responder_of<Reply> respond) const {
    detail::send_to_actor(receiver_, std::move(request), std::move(respond));
  }

private:
  Receiver receiver_;
};

/// Gives up the operation, and sends `(context..., result<T>)` to `receiver` exactly once, when it
/// is done. `receiver` is a handle, typed or not, or an actor's `self`. The actor is kept alive
/// until then, so stop the runtime or cancel the operation before the actor system ends.
template <class T, class Receiver, class... Context>
canceller deliver(operation<T> work, const Receiver& receiver, Context... context) {
  if constexpr (std::is_pointer_v<Receiver>) {
    return deliver(std::move(work), caf::actor_cast<caf::actor>(receiver), std::move(context)...);
  } else {
    return std::move(work).then(
        background, [receiver, ... context = std::move(context)](result<T> outcome) mutable {
          detail::send_to_actor(receiver, std::move(context)..., std::move(outcome));
        });
  }
}

} // namespace herald
