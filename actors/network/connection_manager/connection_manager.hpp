#pragma once

#include <memory>
#include <optional>

#include "actors/network/connection_manager/peer_table.hpp"
#include "actors/network/network.hpp"
#include "actors/network/watch_set.hpp"
#include "transport/bootstrap/address_lookups.hpp"

namespace herald::actors {

/// The actor that owns each peer's route, state and end. It finds a way to a peer on first use,
/// keeps the frames that wait for that, and tells every protocol when the peer has gone.
///
/// A rank's address comes from the launcher, and that of another job's peer from the peer table. A
/// client comes by the transport that takes clients, and moves to a better one if the two have one
/// in common.
class connection_manager final : public actor {
public:
  using control = control_messages<park_frame, link_ready, link_declined, peer_called, link_ended,
                                   hang_up, failure_reported, failure_confirmed, self_excluded,
                                   failures_agreed, close_service, client_released, keep_link>;

  /// `keeps_going` says that the job is meant to outlive a rank that fails.
  connection_manager(kernel& shared, const network& net, peer_table& peers,
                     transport::bootstrap& job, const watch_set& watches, bool keeps_going);

  // Making links, in connection_manager.cpp.
  void receive(const park_frame& message);
  void receive(const link_ready& message);
  void receive(const link_declined& message);
  void receive(const peer_called& message);
  void receive(const keep_link& message) { peers_.keep_link_to(message.peer); }

  // Their ends, in peer_endings.cpp.
  void receive(const link_ended& message);
  void receive(const hang_up& message);
  void receive(const failure_reported& message);
  void receive(const failure_confirmed& message);
  void receive(const self_excluded& /*message*/) { peers_.failed().exclude_self(); }
  void receive(const failures_agreed& message);
  void receive(const close_service& message);
  void receive(const client_released& message);

  void on_stop() noexcept override { lookups_.cancel(); }

private:
  struct connection {
    enum class state {
      unknown,
      awaiting_addresses,
      dialling,
      ready,
      ending,
      lost
    } now = state::unknown;
    int transport = route_found::none;
    chain<outgoing> parked;
    std::shared_ptr<memory::counter_row> listing{};
    std::size_t first_choice = 0; ///< The transports before it have declined, or do not reach.
    std::string refusal{};        ///< What the last of them said.
    std::optional<peer_failure> due_hang_up{}; ///< One that was asked for before the address came.
    std::optional<peer_failure> reported{};    ///< What the failure detector has heard.
    bool has_answered = false;
    bool is_counted = false;   ///< Among `clients_connected_`.
    unsigned releases_due = 0; ///< From the protocols, once a peer outside the job has left.
  };

  /// Null for a peer outside the job that has been released.
  connection* find(peer_id peer);

  /// Changes a connection's state, and shows it.
  void enter(peer_id peer, connection& link, connection::state next);
  void show(peer_id peer, connection& link, std::string_view state, int transport);

  /// Takes the addresses that the launcher has sent.
  void resume() override;

  void dial_rank(peer_id peer, connection& link);
  void take_addresses(const transport::address_lookups::answer& found, connection& link);
  void dial(peer_id peer, connection& link, std::string_view addresses);
  void give_up(const peer_failure& failure, connection& link);
  void return_parked(peer_id peer, connection& link);
  void announce(const failures_changed& news) const;

  const network& net_;
  peer_table& peers_;
  transport::bootstrap& job_;
  const bool keeps_going_;
  transport::address_lookups lookups_;
  transport::peer_map<connection> connections_;
  memory::row_shape listing_shape_;
  memory::counter frames_parked_;
  memory::counter peers_connected_;
  memory::counter clients_connected_;
  memory::counter links_declined_;
  bool has_warned_ = false;
};

} // namespace herald::actors
