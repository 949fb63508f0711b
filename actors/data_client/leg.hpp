#pragma once

#include <list>

#include "actors/one_sided/protocol.hpp"
#include "actors/one_sided/trip.hpp"

namespace herald::actors {

/// What a leg is to do.
struct leg_task {
  trip* owner;
  verb what; ///< That of its trip, or of a flush that comes first.
  int rank;
  std::size_t skip = 0; ///< What earlier legs of an update cover.

  /// It is a get of one byte that nobody wants. An adapter may acknowledge a put before that is in
  /// memory, but answers no later get until it is.
  bool is_probe = false;
};

/// One request of a trip, with its messages. Legs are used again, and keep their memory.
struct leg : leg_task {
  /// Fills in the operations that it needs, and returns them in the order in which to start them.
  /// A flush that `asks` nothing needs none: it only keeps a place in the order.
  std::array<operation*, 3> prepare(std::uint64_t number, bool asks);

  /// True if it is a plain copy of one block of the part, which needs no processor there.
  bool suits_adapter() const;

  /// Fills in the one operation that it then needs.
  operation* prepare_copy();

  /// How much of an update it covers.
  std::size_t step_bytes() const;

  /// Takes what an answer has brought.
  void deliver() const;

  unsigned pending = 0; ///< Its operations that are under way.
  bool by_adapter = false;
  bool rejected = false;             ///< The adapter has not done it.
  std::list<leg>::iterator position; ///< Its own, in whichever of its client's lists it is.
  int culprit = 0;                   ///< The failed rank for whose sake a lock is refused.
  operation request;
  operation data;
  operation answer;
  std::vector<std::byte> message;
  std::vector<std::byte> fetched; ///< A step's old values, on their way into a layout.

private:
  memory::far_place place_;

  access_protocol::header describe(bool asks) const;
  void compose(access_protocol::header head);
  memory::buffer room_for_answer();
};

} // namespace herald::actors
