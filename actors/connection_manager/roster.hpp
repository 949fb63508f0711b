#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "transport/bootstrap/bootstrap.hpp"
#include "transport/peer.hpp"
#include "transport/service.hpp"

namespace herald::actors {

/// Gives out the ids of peers outside the job. Guests are a service's clients, and the services
/// that this runtime calls. Foreigners are ranks of other jobs, and are trusted as its own are.
///
/// A guest's first frame can come over one transport before the letter about it has come from
/// another. So, like the board, this is for every actor to read. They do so once for each guest.
///
/// Their indexes follow the job's. A guest's id also spells the rank that its service knows it by.
class roster {
public:
  using peer_id = transport::peer_id;
  using service = transport::service;

  static constexpr std::uint32_t index_bits = 16;
  static constexpr std::uint32_t max_guests = (1U << index_bits) - 1;

  explicit roster(std::uint32_t job_size) : first_(job_size) {}

  bool is_guest(peer_id peer) const { return peer.index >= first_ && !peer.is_foreign(); }

  static int rank_of(peer_id guest, std::uint32_t job_size) {
    return static_cast<int>(guest.generation << index_bits | (guest.index - job_size + 1));
  }
  static peer_id peer_at(int rank, std::uint32_t job_size) {
    const auto bits = static_cast<std::uint32_t>(rank);
    return {job_size + ((bits - 1) & max_guests), bits >> index_bits};
  }
  int rank_of(peer_id guest) const { return rank_of(guest, first_); }

  /// For those who watch: a rank's number, `guest` and the rank that its service knows it by, or a
  /// foreigner's job and rank.
  std::string name_of(peer_id peer) const;

  /// Returns nothing if the service takes no more guests, or there is no id left.
  std::optional<peer_id> add(const std::shared_ptr<service>& host);

  /// Null for a guest that has been retired.
  std::shared_ptr<service> service_of(peer_id guest) const;
  std::vector<peer_id> guests_of(const service& host) const;

  /// Its index is given out again only once every copy of the result has gone.
  std::shared_ptr<void> retire(peer_id guest);

  /// All that is known of a foreigner.
  struct passport {
    /// A card is replaced only by one that reaches further, or that a later call has brought.
    enum class reach : std::uint8_t { its_callees, its_host, all_hosts };

    transport::global_name name;
    reach range;
    std::string card;
  };

  /// Returns the same id for a name, however often it comes.
  peer_id admit(const passport& foreigner);
  passport passport_of(peer_id foreigner) const;

  /// Works out this job's name on first use, since that takes a request to the launcher.
  std::uint64_t name_job(transport::bootstrap& job);
  transport::global_name global_name_of(peer_id rank) const;

  /// Those who can send to this runtime on a communicator that has foreigners among them.
  struct senders {
    std::vector<peer_id> foreigners;
    bool are_all = false;
    std::weak_ptr<const void> communicator;
  };

  void enrol(std::uint64_t context, senders those);
  senders senders_on(std::uint64_t context) const;

private:
  struct seat {
    std::shared_ptr<service> host;
    std::uint32_t generation = 0;
  };

  const std::uint32_t first_;
  mutable std::mutex mutex_;
  std::vector<seat> seats_;
  std::vector<std::uint32_t> free_; ///< A heap. The lowest goes first, so that tables can shrink.

  std::atomic<std::uint64_t> job_name_{0};
  std::map<transport::global_name, peer_id> foreigners_;
  transport::peer_table<passport> passports_;
  std::map<std::uint64_t, senders> senders_;
  std::size_t next_sweep_ = 0; ///< At this size, `senders_` loses the communicators that have gone.
};

} // namespace herald::actors
