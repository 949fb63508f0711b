#pragma once

#include <bit>

#include "actors/operation.hpp"
#include "actors/turn/board.hpp"

namespace herald::actors {

/// Counts what passes between this runtime and each peer, and tells the journal.
class ledger {
public:
  enum class protocol : std::size_t { eager = 0, rendezvous = 2 };

  /// One peer's numbers. It is valid until that peer is retired.
  struct account {
    memory::counter cells;
    std::uint32_t peer;
    std::uint64_t tallied_sizes; ///< An eager message below this size is only tallied.
  };

  explicit ledger(board& notices);

  [[gnu::noinline]] account open(peer_id peer);

  /// Adds a guest's numbers to those of former guests, so that sums over peers never fall.
  void retire(peer_id guest);

  void count_sent(const account& to, protocol way, const operation& send) {
    const std::uint64_t bytes = send.data.size;
    if (way == protocol::eager && bytes < to.tallied_sizes) [[likely]] {
      to.cells[tally + bytes].add();
    } else {
      count(to.cells[sent + static_cast<std::size_t>(way)], bytes);
      sizes_[size_bucket(bytes)].add();
      sizes_[size_buckets].add(bytes);
    }
    if (board_.events.is_open()) [[unlikely]]
      note(event::kind::sent, to, send.match.wanted, bytes, send.number);
  }

  void count_received(const account& from, protocol way, const envelope& label, std::uint64_t bytes,
                      std::uint64_t number, bool expected) {
    count(from.cells[received + static_cast<std::size_t>(way)], bytes);
    if (board_.events.is_open()) [[unlikely]] {
      note(expected ? event::kind::arrived_expected : event::kind::arrived_unexpected, from, label,
           bytes, number);
    }
  }

  /// For eager messages, while the journal is closed.
  static void count_received(const account& from, std::uint64_t messages, std::uint64_t bytes) {
    count(from.cells[received], bytes, messages);
  }

  void count_stall(const account& to, const operation& send);
  void count_control_sent(peer_id to) { count_control(to, sent_control); }
  void count_control_received(peer_id from) { count_control(from, received_control); }
  void note_loss(peer_id peer) const;

private:
  enum column : std::size_t {
    sent = 0,
    received = 4,
    stalls = 8,
    sent_control,
    received_control,
    tally
  };

  /// For up to 1, 2, 4 and so on bytes, and one for more than 1 GiB.
  static constexpr std::uint32_t size_buckets = 32;

  static std::size_t size_bucket(std::uint64_t bytes) {
    return std::min<std::size_t>(std::bit_width(bytes - (bytes != 0 ? 1 : 0)), size_buckets - 1);
  }

  static void count(memory::counter pair, std::uint64_t bytes, std::uint64_t messages = 1) {
    pair[0].add(messages);
    pair[1].add(bytes);
  }

  void count_control(peer_id peer, column which);
  [[gnu::cold, gnu::noinline]] void note(event::kind what, const account& other,
                                         const envelope& label, std::uint64_t bytes,
                                         std::uint64_t number) const;

  board& board_;
  memory::counter sizes_;
  memory::row_shape shape_;
  transport::peer_table<std::unique_ptr<memory::counter_row>> rows_;
  std::unique_ptr<memory::counter_row> former_guests_;
};

} // namespace herald::actors
