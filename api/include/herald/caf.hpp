#pragma once

// Results as messages to the program's own CAF actors, in its own actor system.
//
//   herald::deliver(world.async_receive({.tag = 7}), self);
//   return {[](herald::result<herald::message>& received) { ... }};

#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <herald/herald.hpp>

/// A result never leaves its process, so it needs no serialisation.
template <class T>
struct caf::allowed_unsafe_message_type<herald::result<T>> : std::true_type {};

namespace herald {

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
          caf::anon_send(receiver, std::move(context)..., std::move(outcome));
        });
  }
}

} // namespace herald
