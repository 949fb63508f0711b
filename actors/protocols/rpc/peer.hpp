#pragma once

#include <functional>

#include <boost/unordered/unordered_flat_map.hpp>

#include "actors/protocols/rpc/call.hpp"

namespace herald::actors::rpc {

/// What one peer takes of a `byte_budget`.
struct budget_share {
  std::size_t held = 0;
  bool is_starved = false; ///< It waits for others to give some back.
};

/// An announced message whose data is wanted. `transfers` works on it.
struct fetch {
  /// Arguments come unasked, and must not keep out what a handler asks for.
  enum purpose : std::uint8_t { arguments, requested };

  incoming_message* target; ///< Null if it has been released meanwhile.
  wire::announcement source;
  purpose what;

  std::function<void(bool has_data)> on_end;
  bool has_started = false;
  std::size_t header_bytes = 0; ///< Those of a target that has been released, which still count.
  std::list<fetch>::iterator place{};
};

/// One caller's calls at one server.
struct lane {
  server& home;
  peer& caller;
  chain<incoming_call> waiting{};
  std::size_t running = 0;
  bool is_listed = false; ///< Among those that may have a call to start.
  std::array<chain_link<lane>, 1> links{};
};

/// What the rpc actor keeps for a peer. Calls share it, so it may outlast the link.
struct peer : std::enable_shared_from_this<peer> {
  /// True for a service's client, or for a service as its client sees it.
  bool is_outsider() const { return service != nullptr; }
  bool is_client() const { return service != nullptr && !service->is_client(); }

  // Any thread may read these.
  peer_id id;
  int rank = 0; ///< Of an outsider, at its endpoint.
  std::shared_ptr<transport::service> service;
  std::shared_ptr<const transport::client_identity> identity;

  link* with = nullptr;      ///< Null once it has gone.
  bool has_answered = false; ///< It has given or refused credit, so the link has been made.
  bool is_shut_out = false;  ///< Its endpoint has closed here.
  bool has_closed = false;   ///< It has sent `closed`.

  // For `transfers`.
  chain<call> awaiting_credit;
  std::unique_ptr<std::byte[]> partial; ///< A message that comes in several frames.
  frame::header partial_header{};
  std::array<std::list<fetch>, 2> unstarted; ///< By purpose.
  std::list<fetch> fetching;
  std::size_t requested_bytes = 0;
  std::size_t header_bytes = 0;
  budget_share argument_share;
  std::uint64_t transfers_announced = 0;
  std::size_t progress_frames_due = 0; ///< At most, for what has been announced to it.
  std::size_t unreported_bytes = 0;    ///< Read since the last `progress` frame.
  std::uint64_t progress = 0;          ///< It grows whenever a transfer with it gets on.

  // For `caller`.
  boost::unordered_flat_map<std::uint64_t, call_ptr<outgoing_call>> outgoing;
  boost::unordered_flat_map<std::uint64_t, std::size_t> calls_on; ///< By context.
  std::uint64_t calls_made = 0;
  std::size_t replies_to_loops = 0; ///< Since the last request. Each tends to bring on another.
  bool is_retired = false;          ///< Its dialer has no more use for it.
  bool needs_marker = false;

  // For `callee`.
  boost::unordered_flat_map<std::uint64_t, call_ptr<incoming_call>> incoming;
  std::list<lane> lanes;
  budget_share reply_share;
  std::size_t latest_reply_bytes = 0;
  std::string latest_untaken; ///< The handler whose reply or item has last had to wait.

  // For `stall_watch`.
  std::uint64_t progress_seen = 0;
  time_point stalled_since = never;
};

} // namespace herald::actors::rpc
