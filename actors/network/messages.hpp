#pragma once

// What transport actors, the connection manager and protocols say to each other. `network.hpp`
// shows who accepts what.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "actors/operations/operation.hpp"
#include "memory/registration/remote_key.hpp"
#include "transport/service.hpp"
#include "transport/transport.hpp"

namespace herald::actors {

class actor;

/// The low bits of a frame's first word name the protocol that it is for.
using protocol_id = std::uint8_t;
inline constexpr std::size_t max_protocols = 16;

inline protocol_id protocol_of(const transport::frame_header& header) {
  return static_cast<protocol_id>(header[0] % max_protocols);
}

/// A peer's frames wait in three lanes, so that a long transfer holds up nothing else.
enum class lane : std::uint8_t {
  ordered, ///< Messages and control frames.
  bulk,    ///< The streams of bulk transfers.
  copy,    ///< Not a frame at all, but a copy from or to the peer's memory.
};

enum class copy_kind : std::uint8_t {
  pull, ///< The sink of a bulk transfer reads it.
  push, ///< Its source writes it.
  get,  ///< These two need no processor at the peer, and keep their order.
  put,
};

/// Something to send: as many frames, each with the same header, as its payload needs. A protocol's
/// channel owns it, and hands it to one other actor at a time.
struct outgoing {
  peer_id peer;
  transport::frame_header header;
  memory::buffer payload;
  std::size_t offset; ///< How much of the payload has gone.
  protocol_id sender;
  lane way;
  transport::urgency level;
  bool failed;
  copy_kind purpose; ///< In the copy lane.
  operation* owner;  ///< The operation whose memory the payload is, if any.
  std::array<chain_link<outgoing>, 1> links;
  std::vector<std::byte> own_payload; ///< If there is no owner.
  memory::remote_address far;         ///< A copy's other side.
};

// Data messages. They are lent or queued, and allocate nothing. Those that are routine do not count
// as messages handled, unless their handler says so.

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

  /// An answer is sent while its question is being delivered, and so under the carrier's own turn.
  /// This handles the message if that is the case, and the transport allows it. It may overtake
  /// mail, so the sender must have no frame out to that peer.
  friend void handle_within_delivery(actor& carrier, const try_frame& message);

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

/// Completes `receipt` once the transports have taken all of a protocol's frames.
struct flush_frames {
  operation* receipt;
};

/// Only ever lent: if the turn is taken, its holder is doing the work.
struct poll_links {
  static constexpr bool is_routine = true;
  std::size_t* work;
  bool has_time = false; ///< For a system call.
};

struct wake_up_peers {
  static constexpr bool is_routine = true;
  bool for_room;
};

struct descriptor_readable {
  int fd;
};

// Control messages to the connection manager. They are rare, and travel as ordinary CAF mail.

/// A frame for a peer to which its channel knows no route.
struct park_frame {
  outgoing* frame;
};

struct link_ready {
  peer_id peer;
  std::string better_way; ///< If set, there is no link yet, and this address shows where to dial.
};

/// A transport that both sides offer has turned out not to work between the two.
struct link_declined {
  peer_id peer;
  int transport;
  std::string cause;
};

/// A peer has made a link to this runtime, which may never need one of its own.
struct peer_called {
  peer_id peer;
  int transport;
};

/// Follows the delivery of the link's last frame.
struct link_ended {
  peer_failure failure;
};

/// Ends a link from this side. The answer is a `link_ended` with this failure.
struct hang_up {
  peer_failure failure;
};

/// The failure detector has heard that a rank has failed. If its link ends too, this says why.
struct failure_reported {
  peer_failure failure;
};

/// The failure detector is sure of a lost peer's failure, and all survivors will hear of it.
struct failure_confirmed {
  peer_id peer;
};

/// The failure detector has heard that the others take this rank for failed.
struct self_excluded {};

/// An agreement has found that these ranks have failed. `receipt` completes once that is recorded.
struct failures_agreed {
  std::vector<peer_id> peers;
  operation* receipt;
};

/// A protocol relies on hearing of this peer's end, so their link must stay open.
struct keep_link {
  peer_id peer;
};

struct close_service {
  std::shared_ptr<transport::service> side;
};

/// A protocol has forgotten a client or a peer of another job that has left, and has no frame out
/// for it.
struct client_released {
  peer_id peer;
};

// Control messages to transport actors, which accept `hang_up` too.

struct dial_peer {
  peer_id peer;
  std::string address;
};

/// `server` is the peer to call, on a client's side.
struct open_service {
  std::shared_ptr<transport::service> side;
  peer_id server;
};

/// Nothing refers to this peer any more. A client's index is free when all copies of `lease` have
/// gone.
struct forget_peer {
  peer_id peer;
  std::shared_ptr<void> lease;
};

/// Comes before a stop. The transport actor answers in `kernel::closed`.
struct close_links {};

// Control messages from the connection manager to every protocol.

/// Gives back parked frames in order, with the transport to post them to if there is one.
struct route_found {
  static constexpr int none = -1;

  peer_id peer;
  int transport;
  chain<outgoing> frames;
};

struct client_connected {
  peer_id peer;
  std::shared_ptr<transport::service> service;
};

/// Comes once for a peer, after all its frames have been delivered to all protocols.
struct peer_lost {
  peer_id peer;
  const peer_failure* failure;
  std::shared_ptr<transport::service> service; ///< Set for a client.
};

/// The failed set has grown, or else the failure of this lost peer has been confirmed.
struct failures_changed {
  const peer_failure* confirmed;
};

// Others.

/// Something that the user should know, though nothing has failed.
struct warning {
  std::string line;
};

/// A tool asks about the job.
struct inquiry {
  std::optional<transport::tool_inquiry> remote; ///< Otherwise it waits at the rank's own socket.
};

} // namespace herald::actors
