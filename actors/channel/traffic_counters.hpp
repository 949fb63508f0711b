#pragma once

#include <algorithm>
#include <bit>
#include <memory>

#include "memory/counters/counter_page.hpp"

namespace herald::actors {

/// Counts what one protocol sends to each peer and gets from it. Readers add the protocols up.
class traffic_counters {
public:
  enum class style : std::size_t { eager = 0, rendezvous = 2 };

  /// One peer's numbers.
  struct row {
    memory::counter cells;
    std::uint64_t tallied_sizes = 0; ///< An eager message below this size adds to one cell only.
    std::unique_ptr<memory::counter_row> listing;
  };

  explicit traffic_counters(memory::counter_page& page);

  /// Only a row that is never retired may have a tally.
  row open(std::string_view peer_name, bool tallies) const;

  /// All clients share one, so that their coming and going adds no series.
  row open_for_client();

  /// Adds a row's numbers to those of peers that have left, so that sums over peers never fall.
  void retire(const row& leaver);

  void count_sent(const row& to, style way, std::uint64_t bytes) const {
    if (way == style::eager && bytes < to.tallied_sizes) [[likely]]
      return to.cells[tally + bytes].add();
    count(to.cells[sent + static_cast<std::size_t>(way)], bytes, 1);
    sizes_[size_bucket(bytes)].add();
    sizes_[size_buckets].add(bytes);
  }

  static void count_received(const row& from, style way, std::uint64_t bytes,
                             std::uint64_t messages = 1) {
    count(from.cells[received + static_cast<std::size_t>(way)], bytes, messages);
  }

  static void count_stall(const row& to) { to.cells[stalls].add(); }
  static void count_control_sent(const row& to) { to.cells[sent_control].add(); }
  static void count_control_received(const row& from) { from.cells[received_control].add(); }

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

  static void count(memory::counter pair, std::uint64_t bytes, std::uint64_t messages) {
    pair[0].add(messages);
    pair[1].add(bytes);
  }

  memory::counter_page& page_;
  memory::counter sizes_;
  memory::row_shape with_tally_;
  memory::row_shape without_tally_;
  row clients_;
  row former_peers_;
};

} // namespace herald::actors
