#pragma once

#include <string>

#include "actors/directory.hpp"
#include "transport/bootstrap/bootstrap.hpp"

namespace herald::actors {

/// The actor that finds a way to each peer on first use, and keeps the frames that wait for it.
///
/// A rank's way is on its card, which the launcher has, or for a foreigner the roster. A guest
/// comes by the transport that takes guests, and moves to a better one if the two introduce
/// themselves with one in common.
class connection_manager final : public actor {
public:
  using letters = letter_list<park_frame, link_ready, link_declined, peer_called, peer_lost,
                              hang_up, forget_peer>;

  connection_manager(board& notices, const directory& actors, transport::bootstrap& job);

  void receive(const park_frame& letter);
  void receive(const link_ready& letter);
  void receive(const link_declined& letter);
  void receive(const peer_called& letter);
  void receive(const peer_lost& letter);
  void receive(const hang_up& letter);
  void receive(const forget_peer& letter);

private:
  struct connection {
    enum class state { unknown, dialling, ready, ending, lost } now = state::unknown;
    int transport = route_found::none;
    chain<outgoing> parked;
    std::shared_ptr<memory::counter_row> listing{};
    std::size_t first_choice = 0; ///< The transports before it have declined, or do not reach.
    std::string refusal{};        ///< What the last of them said.
  };

  /// Null for a guest that has been retired.
  connection* find(peer_id peer);

  /// Changes a connection's state, and shows it.
  void enter(peer_id peer, connection& link, connection::state next);
  void show(peer_id peer, connection& link, std::string_view state, int transport);

  void dial_rank(peer_id peer, connection& link);
  void dial(peer_id peer, connection& link, std::string_view card);
  void give_up(const peer_failure& failure, connection& link);
  void release(peer_id peer, connection& link);

  const directory& actors_;
  transport::bootstrap& job_;
  transport::peer_table<connection> connections_;
  memory::row_shape listing_shape_;
  memory::counter frames_parked_;
  memory::counter peers_connected_;
  memory::counter links_declined_;
  bool has_warned_ = false;
};

} // namespace herald::actors
