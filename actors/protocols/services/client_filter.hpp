#pragma once

#include "actors/protocols/matching/receiver.hpp"

namespace herald::actors {

/// Drops the messages and cancels the receives of a service that has closed.
struct purge_service {
  std::uint64_t context;
};

/// A request handler's dealings with clients, who unlike ranks come and go, and are not trusted.
///
/// A client has no say in its messages' context or source: they follow from its link. Its coming
/// and going are told as messages from it on `subcontext::notices`, where it cannot send. Their
/// match bits are how it left, or `outcome::success` when it has come.
class client_filter final : public extension {
public:
  /// What the clients that have left may leave unreceived. Past it, the oldest messages go.
  client_filter(const host& handler, const network& net, std::size_t max_leftover_bytes)
      : extension(handler), net_(net), max_leftover_bytes_(max_leftover_bytes) {}

  void handle(const purge_service& message);

  bool before_start(operation& work) override;
  bool screen(link& from, frame::header& header, frame::bytes payload) override;
  void on_connected(const client_connected& news) override;
  void on_peer_lost(const peer_lost& news) override;

private:
  struct client {
    envelope event(outcome what) const {
      return {sibling_of(service->context, subcontext::notices), static_cast<std::uint64_t>(what),
              rank};
    }

    std::shared_ptr<transport::service> service;
    std::int32_t rank;
    bool is_announced = false;
  };

  /// Null for one that has left.
  client* find(peer_id peer);
  client& enter(peer_id peer, std::shared_ptr<transport::service> service);
  void welcome(client& newcomer);
  void drop_if(const receiver::message_test& chosen);
  void limit_leftovers(peer_id leaver);

  const network& net_;
  const std::size_t max_leftover_bytes_;
  bool has_warned_ = false;
  transport::peer_map<client> clients_;
};

} // namespace herald::actors
