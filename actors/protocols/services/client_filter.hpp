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
  using extension::extension;

  void handle(const purge_service& message);

  bool before_start(operation& work) override;
  bool screen(link& from, frame::header& header) override;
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
  bool tells_events() const { return host_.index != request_handlers::for_calls; }

  transport::peer_map<client> clients_;
};

} // namespace herald::actors
