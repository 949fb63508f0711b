#pragma once

// What the shm transport keeps for each peer.
//
// A link is one Unix socket. In each direction its frames take the best of three ways that the
// writer has: a ring of their own, the reader's inbox, or the socket. The writer may change at any
// frame. It numbers the link's frames, and the reader takes them from wherever the next one is.

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "memory/shared/heap_reader.hpp"
#include "memory/shared/segment.hpp"
#include "transport/shm/inbox.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/ring_budget.hpp"
#include "transport/shm/socket.hpp"

namespace herald::transport::shm {

using clock = std::chrono::steady_clock;

struct link;

/// The most that one frame on a socket carries.
inline constexpr std::size_t max_record_payload_bytes = 32 << 10;

template <class End>
struct ring_end {
  ring_end(herald::memory::segment mapped, std::uint32_t number, block_pool& blocks)
      : memory(std::move(mapped)), end(shared(), memory.size(), blocks), serial(number) {}

  ring& shared() const { return *reinterpret_cast<ring*>(memory.data()); }
  bool is_wide() const { return memory.size() != narrow_ring_bytes; }

  herald::memory::segment memory;
  End end;
  std::uint32_t serial; ///< Among the rings that its writer has offered on the link.
};

struct outbound_ring : ring_end<ring_writer> {
  using ring_end::ring_end;

  herald::memory::descriptor loop_bell; ///< The reader's, if it has an event loop.
};

struct inbound_ring : ring_end<ring_reader> {
  inbound_ring(herald::memory::segment mapped, std::uint32_t number, link& writer,
               block_pool& blocks)
      : ring_end(std::move(mapped), number, blocks), from(writer) {}

  link& from;
  enum class state : std::uint8_t {
    reading,
    resting,
    waiting, ///< Frames that took other ways may still come before its first.
  } now = state::waiting;
  unsigned batch = 1; ///< How many frames the next poll may take.
  unsigned due = 0;   ///< At most this many frames were in the ring when its writer last rang.
  clock::time_point rests_until;
  bool is_left = false; ///< Its writer has said that it will write no more.
  bool knows_our_bell = false;

  // As of the last look for idle rings that found it in use.
  std::uint32_t frames_seen = 0;
  clock::time_point seen_at = clock::now();
};

/// The direction in which this runtime writes. Only the `sender` changes it.
struct outbound {
  using account = ring_budget<link>::account;

  explicit outbound(link& owner) : for_ring{&owner}, for_width{&owner} {}

  std::optional<outbound_ring> ring;
  account for_ring;
  bool blocked = false;     ///< The last post found no room.
  bool owes_room = false;   ///< The peer has not yet been woken to make room.
  bool owes_answer = false; ///< The peer has not yet been woken for the last urgent frame.
  bool is_owing = false;    ///< It is among the links that `wake_peers` visits for their inbox.
  std::uint32_t urgent_until = 0; ///< The ring's frames up to the last urgent one.
  slot_ref urgent_slot = 0;       ///< Or where that lies in the inbox.

  std::uint32_t sent = 0; ///< The link's frames, but for those in `ring`.
  std::optional<memory::segment> inbox_memory;
  std::optional<inbox_writer> inbox;

  std::unique_ptr<outbound_ring> offered; ///< The reader may not have accepted it yet.
  std::uint32_t offers = 0;
  account for_width;
  std::uint64_t until_offer = 0; ///< How much more traffic it takes to try for a ring.
  std::uint64_t backoff = 0;     ///< The same, after the reader has next closed one.
};

/// The direction in which this runtime reads. Only the `receiver` changes it.
struct inbound {
  explicit inbound(link& owner) : for_ring{&owner} {}

  std::unique_ptr<inbound_ring> ring;
  std::unique_ptr<inbound_ring> next_ring; ///< It is `waiting`.
  ring_budget<link>::account for_ring;

  std::uint32_t received = 0;  ///< The link's frames, but for those in `ring`.
  std::uint32_t writer_id = 0; ///< In the inbox, once the peer has been given that.
  inbox_reader::backlog slots;
  std::vector<std::byte> held;   ///< A frame's record, read from the socket and not yet delivered.
  bool has_looked_again = false; ///< For a frame that later ones show to have been sent.
  bool is_corrupt = false;
};

/// A call that has yet to get through, because of a shortage.
struct pending_dial {
  std::string address;
  clock::time_point deadline;
};

struct link {
  explicit link(peer_id id) : peer(id) {}
  link(const link&) = delete;
  link& operator=(const link&) = delete;
  ~link() = default;

  bool is_open() const { return socket && !ending; }

  const peer_id peer;
  outbound out{*this};
  inbound in{*this};

  // Both directions'. The `sender` adds the areas, which last as long as the link.
  block_pool blocks;
  struct areas {
    std::optional<memory::segment> own;
    std::optional<memory::segment> peers;
    bool has_offered = false;
    bool is_accepted = false;
  };
  std::unique_ptr<areas> block_areas;

  // The rest is the `link_set`'s.

  std::unique_ptr<pending_dial> dial;
  std::optional<link_socket> socket;

  /// If both sides dial at once, the call with the lower number is kept. The other side has written
  /// on its own call until it saw that, so the `rival` is read to its end first.
  std::uint64_t precedence = 0;
  std::optional<link_socket> rival;
  bool may_be_called = true;
  bool awaits_rival = false;

  bool is_readable = false;
  bool is_active = false;   ///< It is among the links that the receiver has to visit.
  bool awaits_room = false; ///< On its socket.
  bool said_goodbye = false;
  bool has_hung_up = false; ///< So it is not in the middle of a write.

  /// Only a few links have one. It is readable once the peer's process has ended, though a child
  /// made with `clone` or `_Fork`, which run no fork handlers, may keep its sockets open.
  memory::descriptor process;

  std::optional<memory::heap_reader> heap;
  std::optional<departure> ending; ///< Set once the peer has gone, until that is reported.
};

} // namespace herald::transport::shm
