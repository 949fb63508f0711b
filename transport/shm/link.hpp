#pragma once

// What the shm transport keeps for each peer.

#include <chrono>
#include <memory>
#include <optional>

#include "memory/shared/heap_reader.hpp"
#include "memory/shared/segment.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/socket.hpp"

namespace herald::transport::shm {

using clock = std::chrono::steady_clock;

template <class End>
struct ring_end {
  ring_end(herald::memory::segment mapped, link_socket beside)
      : memory(std::move(mapped)), socket(std::move(beside)), end(shared()) {}
  ring& shared() const { return *reinterpret_cast<ring*>(memory.data()); }

  herald::memory::segment memory;
  link_socket socket;
  End end;
};

/// An outbound ring that has yet to reach its reader, because of a shortage.
struct pending_dial {
  std::string address;
  clock::time_point deadline;
  std::optional<link_socket> socket{}; ///< Once it has connected.
};

struct link {
  explicit link(peer_id id) : peer(id) {}

  void mark_closed() const {
    if (in) in->shared().closed = true;
    if (out) out->shared().closed = true;
  }

  bool closed_in_order() const {
    return (in && in->shared().closed) || (out && out->shared().closed);
  }

  peer_id peer;
  std::optional<ring_end<ring_reader>> in;
  unsigned batch = 1; ///< How many frames the next poll may take.
  unsigned due = 0;   ///< At most this many frames were in the ring when its writer last rang.
  bool is_resting = false;
  clock::time_point rests_until;
  bool knows_our_bell = false;

  std::unique_ptr<pending_dial> dial;
  std::optional<ring_end<ring_writer>> out;
  bool blocked = false;           ///< The last post found no room.
  bool owes_room = false;         ///< The peer has not yet been woken to make room.
  bool owes_answer = false;       ///< The peer has not yet been woken for the last urgent frame.
  std::uint32_t urgent_until = 0; ///< The frames written up to the last urgent one.

  /// Readable once the peer's process has ended, though a child that it made with `clone` or
  /// `_Fork`, which run no fork handlers, may keep its sockets open.
  memory::descriptor process;

  std::optional<memory::heap_reader> heap; ///< It comes with the inbound ring.
  std::optional<departure> ending;         ///< Set once the peer has gone, until that is reported.
};

} // namespace herald::transport::shm
