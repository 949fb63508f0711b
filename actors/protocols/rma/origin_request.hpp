#pragma once

#include <list>

#include "actors/protocols/rma/rma_operation.hpp"
#include "actors/protocols/rma/wire.hpp"

namespace herald::actors {

struct origin_request;
struct target_state;

/// Requests are spliced from list to list, and so stay in place.
using request_list = std::list<origin_request>;

/// What a request is to do.
struct request_task {
  rma_operation* owner;
  verb what; ///< That of its owner, or of a flush that comes first.
  target_state* to;
  std::size_t skip = 0; ///< What earlier requests of an update cover.

  /// It is a get of one byte that nobody wants. An adapter may acknowledge a put before that is in
  /// memory, but answers no later get until it is.
  bool is_probe = false;
};

/// One request of an RMA operation. Requests are used again, and keep their memory.
struct origin_request : request_task {
  /// True if it is a plain copy of one block of the part, which needs no processor there.
  bool suits_adapter() const;
  bool is_plain_put() const;
  bool has_bulk_data() const;

  /// How much of an update it covers.
  std::size_t step_bytes() const;

  /// Writes `message`. The last bytes are left for a `remote_buffer` if it has bulk data.
  void compose(bool asks);

  memory::buffer room_for_answer();

  /// Takes what an answer has brought.
  void deliver() const;

  // Copies of its target's. One that stands aside may outlast its region, and so must not use `to`.
  int rank = 0;
  peer_id peer;

  unsigned pending = 0; ///< Its answer and its transfers, as far as they are still due.
  bool by_adapter = false;
  bool rejected = false;           ///< The adapter has not done it.
  request_list::iterator position; ///< Its own, in whichever list it is.
  std::uint64_t number = 0;
  operation data;    ///< Moves a put's source, an answer or a notice.
  operation carrier; ///< Moves a large `message`.
  std::vector<std::byte> message;
  std::vector<std::byte> fetched; ///< A step's old values, on their way into a layout.

private:
  rma_wire::header describe(bool asks) const;
};

} // namespace herald::actors
