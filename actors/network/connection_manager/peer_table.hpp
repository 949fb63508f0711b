#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "actors/operations/failed_set.hpp"
#include "actors/operations/group.hpp"
#include "transport/bootstrap/bootstrap.hpp"
#include "transport/peer_map.hpp"
#include "transport/service.hpp"

namespace herald::actors {

/// The runtime's one record of who its peers are, and of how each has ended. Any thread may read
/// it, and only the connection manager records an end.
///
/// The job's ranks have their ranks for ids. After them come clients, which are a service's callers
/// or the services that this runtime calls, and peers of other jobs, which are trusted as ranks
/// are. Those get their ids here at once, since a first frame can come before any message about it.
class peer_table {
public:
  using service = transport::service;

  explicit peer_table(std::uint32_t job_size) : job_size_(job_size) {}

  std::uint32_t job_size() const { return job_size_; }
  bool is_rank(peer_id peer) const { return peer.index < job_size_; }
  bool is_client(peer_id peer) const { return peer.index >= job_size_ && !peer.is_external(); }

  /// For those who watch: a rank's number, or a job and a rank. Clients are not told apart.
  std::string name_of(peer_id peer) const;

  /// True for a rank whose link may be closed while it is idle. The failure detector then tells of
  /// its death.
  bool may_close_link_to(peer_id peer) const;

  // Clients.

  int rank_of(peer_id client) const { return client_ids::rank_of(client, job_size_); }

  /// Returns nothing if the service takes no more clients, or there is no id left.
  std::optional<peer_id> add(const std::shared_ptr<service>& host,
                             std::shared_ptr<const transport::client_identity> identity = nullptr);

  /// Null for a client that has left.
  std::shared_ptr<service> service_of(peer_id client) const;
  std::shared_ptr<const transport::client_identity> identity_of(peer_id client) const;
  std::vector<peer_id> clients_of(const service& host) const;

  // Peers of other jobs.

  struct peer_record {
    /// An address is replaced only by one that reaches further, or that a later call has brought.
    enum class reach : std::uint8_t { its_callees, its_host, all_hosts };

    transport::global_name name;
    reach range;
    std::string addresses;
  };

  /// Returns the same id for a name, however often it comes. No id is given out twice.
  peer_id admit(const peer_record& external);
  peer_record record_of(peer_id external) const;

  /// Forgets those that had left in good order by the last call, unless they are among `in_use()`.
  /// It does nothing until many have left. A forgotten peer counts as `not_connected`.
  void forget_departed(const std::function<std::set<peer_id>()>& in_use);

  /// Works out this job's name on first use.
  std::uint64_t name_job(transport::bootstrap& job);
  transport::global_name global_name_of(peer_id rank) const;

  /// Those of other jobs who can send to this runtime on a communicator.
  struct senders {
    std::vector<peer_id> externals;
    bool are_all = false;
    std::weak_ptr<const void> communicator;
  };

  void enrol(std::uint64_t context, senders those);
  senders senders_on(std::uint64_t context) const;

  // Ends. A failure that these give lives as long as the runtime.

  /// Null while the peer has not been lost. All its frames have been delivered by then.
  const peer_failure* failure_of(peer_id peer) const;

  /// Null unless all survivors will take the peer for failed. That is what counts for work that
  /// needs no link, such as an access to mapped memory.
  const peer_failure* confirmed_failure_of(peer_id peer) const {
    return has_confirmed_failures() ? find_confirmed(peer) : nullptr;
  }
  bool has_confirmed_failures() const { return has_confirmed_.load(std::memory_order_relaxed); }

  /// That of a client that has left, or never was.
  const peer_failure& not_connected() const { return not_connected_; }

  failed_set& failed() { return failed_; }
  const failed_set& failed() const { return failed_; }

private:
  friend class connection_manager;

  struct slot {
    std::shared_ptr<service> host;
    std::uint32_t generation = 0;
    std::shared_ptr<const transport::client_identity> identity{};
  };

  struct ending {
    const peer_failure* failure;
    bool is_confirmed = false;
  };

  void keep_link_to(peer_id peer);
  const peer_failure& keep(const peer_failure& failure);

  /// After this, a client's id is no longer valid.
  void record_loss(peer_id peer, const peer_failure& kept);
  const peer_failure& confirm(peer_id lost);

  /// A client's index is given out again once every copy of the result has gone.
  std::shared_ptr<void> lease_on(peer_id client);

  [[gnu::cold, gnu::noinline]] const peer_failure* find_confirmed(peer_id peer) const;
  std::shared_ptr<service> host_of(peer_id client) const;

  const std::uint32_t job_size_;
  std::atomic<bool> has_confirmed_{false};
  std::atomic<std::uint64_t> job_name_{0};
  failed_set failed_;
  const peer_failure not_connected_{outcome::peer_closed, {~0U, 0}, "it is not connected"};

  mutable std::mutex mutex_;
  std::vector<slot> slots_;         ///< By index, from the job's size on.
  std::vector<std::uint32_t> free_; ///< A heap. The lowest goes first, so that tables can shrink.
  std::map<transport::global_name, peer_id> externals_;
  std::uint32_t externals_met_ = 0;
  std::vector<peer_id> departed_;   ///< The externals that have left in good order, oldest first.
  std::size_t departed_before_ = 0; ///< How many of them the last `forget_departed` has left.
  transport::peer_map<peer_record> records_;
  std::map<std::uint64_t, senders> senders_;
  std::size_t next_sweep_ = 0; ///< At this size, `senders_` loses the communicators that have gone.
  std::set<std::uint32_t> kept_links_;
  std::map<peer_id, ending> endings_;
  std::deque<peer_failure> failures_;
  std::map<std::tuple<outcome, std::string, std::uint32_t>, peer_failure> shared_failures_;
};

} // namespace herald::actors
