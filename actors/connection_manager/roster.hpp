#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "transport/peer.hpp"
#include "transport/service.hpp"

namespace herald::actors {

/// Gives out the ids of guests: a service's clients, and the services that this runtime calls.
///
/// A guest's first frame can come over one transport before the letter about it has come from
/// another. So, like the board, this is for every actor to read. They do so once for each guest.
///
/// Guests' indexes follow the job's. An id also spells the rank that its service knows it by.
class roster {
public:
  using peer_id = transport::peer_id;
  using service = transport::service;

  static constexpr std::uint32_t index_bits = 16;
  static constexpr std::uint32_t max_guests = (1U << index_bits) - 1;

  explicit roster(std::uint32_t job_size) : first_(job_size) {}

  bool is_guest(peer_id peer) const { return peer.index >= first_; }

  static int rank_of(peer_id guest, std::uint32_t job_size) {
    return static_cast<int>(guest.generation << index_bits | (guest.index - job_size + 1));
  }
  static peer_id peer_at(int rank, std::uint32_t job_size) {
    const auto bits = static_cast<std::uint32_t>(rank);
    return {job_size + ((bits - 1) & max_guests), bits >> index_bits};
  }
  int rank_of(peer_id guest) const { return rank_of(guest, first_); }

  /// For those who watch: a rank's number, or `guest` and the rank that its service knows it by.
  std::string name_of(peer_id peer) const {
    return is_guest(peer) ? "guest " + std::to_string(rank_of(peer)) : std::to_string(peer.index);
  }

  /// Returns nothing if the service takes no more guests, or there is no id left.
  std::optional<peer_id> add(const std::shared_ptr<service>& host);

  /// Null for a guest that has been retired.
  std::shared_ptr<service> service_of(peer_id guest) const;
  std::vector<peer_id> guests_of(const service& host) const;

  /// Its index is given out again only once every copy of the result has gone.
  std::shared_ptr<void> retire(peer_id guest);

private:
  struct seat {
    std::shared_ptr<service> host;
    std::uint32_t generation = 0;
  };

  const std::uint32_t first_;
  mutable std::mutex mutex_;
  std::vector<seat> seats_;
  std::vector<std::uint32_t> free_; ///< A heap. The lowest goes first, so that tables can shrink.
};

} // namespace herald::actors
