#pragma once

#include <string>

#include "actors/directory.hpp"
#include "transport/bootstrap/bootstrap.hpp"

namespace herald::actors {

/// The actor that finds a way to each peer on first use, and keeps the frames that wait for it.
class connection_manager final : public actor {
public:
  using letters = letter_list<park_frame, link_ready, peer_lost>;

  connection_manager(board& notices, const directory& actors, transport::bootstrap& job);

  /// What a runtime publishes for its peers: `name:address;` for each transport.
  static std::string card_for(const directory& actors);

  void receive(const park_frame& letter);
  void receive(const link_ready& letter);
  void receive(const peer_lost& letter);

private:
  struct connection {
    enum class state { unknown, dialling, ready, lost } now = state::unknown;
    int transport = route_found::none;
    chain<outgoing> parked;
  };

  void dial(peer_id peer, connection& link);
  void release(peer_id peer, connection& link);

  const directory& actors_;
  transport::bootstrap& job_;
  transport::peer_table<connection> connections_;
  memory::counter frames_parked_;
  memory::counter peers_connected_;
};

} // namespace herald::actors
