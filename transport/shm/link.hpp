#pragma once

// What the shm transport keeps for each peer.

#include <chrono>
#include <optional>

#include "memory/heap_reader.hpp"
#include "memory/segment.hpp"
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

  std::optional<ring_end<ring_writer>> out;
  bool blocked = false;           ///< The last post found no room.
  bool owes_room = false;         ///< The peer has not been chased for that yet.
  bool owes_answer = false;       ///< Nor for the last urgent frame.
  std::uint32_t urgent_until = 0; ///< The frames written up to the last urgent one.

  /// Readable once the peer's process has ended, though a child of it may keep its sockets open.
  memory::descriptor process;

  memory::heap_reader heap;
  std::optional<departure> ending; ///< Set once the peer has gone, until that is reported.
};

} // namespace herald::transport::shm
