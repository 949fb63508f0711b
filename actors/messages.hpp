#pragma once

// Everything that actors say to each other. `directory.hpp` shows who accepts what.

#include <span>
#include <string>

#include "actors/chain.hpp"
#include "actors/operation.hpp"
#include "transport/transport.hpp"

namespace herald::actors {

struct agreement;
struct trip;
class actor;
class exposure;
class partitioned_transfer;
class schedule;
struct survey_draft;

/// A peer's frames wait in three lanes, so that a long transfer holds up nothing else.
enum class lane : std::uint8_t {
  ordered, ///< Envelopes and control frames.
  bulk,    ///< Payloads of matched messages.
  copy,    ///< Not a frame at all, but a copy from or to the peer's memory.
};

/// What a copy is for.
enum class copy_kind : std::uint8_t {
  pull, ///< A receiver reads a message.
  push, ///< A sender writes one.
  get,  ///< These two are one-sided accesses, and keep their order.
  put,
};

/// Something to send: as many frames, each with the same header, as its payload needs. The
/// request handler owns it, and hands it to one other actor at a time.
struct outgoing {
  peer_id peer;
  transport::frame_header header;
  memory::buffer payload;
  std::size_t offset; ///< How much of the payload has gone.
  lane way;
  transport::urgency level;
  bool failed;
  copy_kind purpose; ///< In the copy lane.
  operation* owner;  ///< The operation whose memory the payload is, if any.
  std::array<chain_link<outgoing>, 1> links;
  std::array<std::byte, transport::whole_payload_bytes> fields; ///< A control frame's payload.
  memory::far_place far;                                        ///< A copy's other side.
};

// Data messages. They are lent or queued, and allocate nothing. Those that are routine do not count
// as messages handled, unless their handler says so.

struct start_operation {
  start_operation(operation* work) : target(work), kind(work->kind) {}
  friend void handle_in_place(actor& handler, const start_operation& message);

  operation* target;
  action kind; ///< A copy, which the compiler still knows once the turn has been taken.
};

/// Each of the next three is an errand, which its sender has counted in the operation.
struct cancel_operation {
  operation* target;
  bool even_if_done;
};

/// Has the operation cancelled at `when`, in place of any earlier deadline.
struct set_deadline {
  operation* target;
  time_point when;
};

/// Sends `listener` to its queue now, if it still waits for the operation.
struct recall_listener {
  operation* target;
  const completion* listener;
};

/// Sends `listener` to its queue once the operation has settled.
struct watch_operation {
  operation* target;
  completion* listener;
};

struct finish_operation {
  operation* target;
};

struct alarm_rang {};

struct operation_done {
  operation* target;
};

/// Only ever lent, since the payload lies in the transport's memory.
struct frame_arrived {
  peer_id from;
  const transport::frame_header* header;
  std::span<const std::byte> payload;
};

/// Only ever lent. Counts as a message for each frame.
struct burst_arrived {
  static constexpr bool is_routine = true;

  peer_id from;
  std::span<const transport::frame_view> frames;
};

/// Only ever lent. Asks where the payload that continues a frame will go.
struct find_destination {
  peer_id from;
  const transport::frame_header* header;
  std::span<std::byte>* found;
};

/// Only ever lent. Posts the first frame of a payload, unless it would have to queue or to arm.
struct try_frame {
  friend void handle_in_place(actor& carrier, const try_frame& message);

  peer_id to;
  const transport::frame_header* header;
  const memory::buffer* payload;
  transport::urgency level;
  transport::post_result* result;
};

/// A lender may pass `done`, to learn at once that the whole of it has gone. In every other case
/// the answer is a `frame_returned`.
struct post_frame {
  outgoing* frame;
  bool* done;
};

struct frame_returned {
  outgoing* frame;
};

/// Only ever lent: if the turn is taken, its holder is doing the work.
struct poll_links {
  static constexpr bool is_routine = true;

  std::size_t* work;
};

struct chase_peers {
  static constexpr bool is_routine = true;

  bool for_room;
};

struct descriptor_readable {
  int fd;
};

struct open_partitioned {
  partitioned_transfer* target;
};

struct start_round {
  partitioned_transfer* target;
  operation* receipt; ///< It completes after the round.
};

/// Comes only when the actor has asked for it.
struct partitions_ready {
  partitioned_transfer* target;
};

struct run_schedule {
  schedule* target;
  operation* receipt; ///< If set, it completes after the schedule.
};

struct start_agreement {
  agreement* target;
};

/// Its receiver owns it from here on.
struct start_trip {
  trip* target;
};

struct expose_part {
  const exposure* part;
};

/// Has later requests refused. A `drain_part` must follow.
struct conceal_part {
  const exposure* part;
};

/// Has `receipt` complete after the requests that have been admitted to a part.
struct drain_part {
  const exposure* part;
  operation* receipt;
};

/// The message has been claimed for an actor, which reads only its peer, label and size.
struct request_came {
  held_message* request;
};

/// Only ever lent.
struct take_survey {
  static constexpr bool is_routine = true;

  survey_draft* draft;
};

// Letters. They are rare, and travel as ordinary CAF mail.

/// A frame for a peer to which the sender knows no route.
struct park_frame {
  outgoing* frame;
};

struct dial_peer {
  peer_id peer;
  std::string address;
};

struct link_ready {
  peer_id peer;
  std::string better_way; ///< If set, there is no link yet, and this card shows where to make one.
};

/// A transport that was on both cards has turned out not to work between the two.
struct link_declined {
  peer_id peer;
  int transport;
  std::string cause;
};

/// Follows `peer_lost`, if the peer is a rank of any job and is known to have failed.
struct rank_failed {
  peer_failure failure;
};

/// Asks for a message on the world's `channel::failures` about each rank that has failed or does.
struct announce_failures {};

/// Something that the user should know, though nothing has failed.
struct warning {
  std::string line;
};

/// A peer has made a link to this runtime, which may never need one of its own.
struct peer_called {
  peer_id peer;
  int transport;
};

/// `server` is the guest to call, on a client's side.
struct open_service {
  std::shared_ptr<transport::service> side;
  peer_id server;
};

struct close_service {
  std::shared_ptr<transport::service> side;
};

/// Ends a link from this side. The answer is a `peer_lost` with this failure.
struct hang_up {
  peer_failure failure;
};

/// Follows a guest's loss, once nothing refers to it. Its index is free when all copies have gone.
struct forget_peer {
  peer_id peer;
  std::shared_ptr<void> lease;
};

/// Comes before a stop. The transport actor answers on the board.
struct close_links {};

/// Says that a link is ready, or gives back parked frames in order, with the transport to post them
/// to if there is one.
struct route_found {
  static constexpr int none = -1;

  peer_id peer;
  int transport;
  chain<outgoing> frames;
};

/// Goes from a transport actor to the connection manager, the supervisor, the request handler and
/// the agreement actor, in that order.
struct peer_lost {
  peer_failure failure;
};

struct inquiry {
  transport::reply_path reply;
};

struct stop_runtime {};

/// From the supervisor. Every actor accepts it, and ends.
struct dismissal {};

} // namespace herald::actors
