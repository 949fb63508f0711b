#pragma once

#include "transport/verbs/endpoint.hpp"

namespace herald::transport::verbs {

/// One end of a reliable connection, whose adapters order, acknowledge and resend.
class reliable_queue_pair : public queue_pair, public endpoint {
public:
  const queue_pair& pair() const override { return *this; }
  pair_numbers numbers() const override { return {number(), first_packet_}; }
  void connect(const route& way, const pair_numbers& theirs) override;
  void probe() override;
  bool is_idle() const override { return has_completed_all(); }
  void halt() override { stop(); }

protected:
  reliable_queue_pair(rail& home, pair_role role, peer_id peer);

  peer_id peer() const { return peer_; }
  void ask_for_attention() override { home().attend_to(peer_); }

  /// Makes sure that a completion will come for all that has been posted.
  void ask_for_completion();

private:
  const peer_id peer_;
  const std::uint32_t first_packet_;
};

} // namespace herald::transport::verbs
