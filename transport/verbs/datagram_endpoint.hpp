#pragma once

#include "transport/verbs/datagram_queue_pair.hpp"
#include "transport/verbs/endpoint.hpp"
#include "transport/verbs/transport_context.hpp"

namespace herald::transport::verbs {

/// Carries a link's frames as datagrams, one in each. It takes no queue pair and no registered
/// memory of its own. A frame of one byte is a probe, and one of two is a goodbye.
class datagram_endpoint final : public endpoint, public frame_carrier {
public:
  datagram_endpoint(transport_context& context, std::shared_ptr<datagram_queue_pair> shared,
                    peer_id peer);
  datagram_endpoint(const datagram_endpoint&) = delete;
  datagram_endpoint& operator=(const datagram_endpoint&) = delete;
  ~datagram_endpoint() override;

  peer_id peer() const { return peer_; }
  const queue_pair& pair() const override { return *pair_; }
  frame_carrier* frames() override { return this; }

  /// Those that it has written and delivered.
  std::uint32_t frames_carried() const { return stream_.written() + stream_.delivered(); }

  bool has_peer_left() const { return has_peer_left_; }

  /// Sends what the time or a completion has made due.
  void advance(clock::time_point now);

  /// True if the peer has acknowledged nothing for so long, since it was last seen running.
  bool has_been_silent_for(clock::duration time, clock::time_point now) const;

  /// Notes that the peer has answered in another way. Returns how often it has in this silence.
  unsigned note_peer_running(clock::time_point now);

  // For its queue pair.
  bool receive(std::uint32_t from_pair, const datagram_header& header,
               std::span<const std::byte> frame);

private:
  pair_numbers numbers() const override { return ours_; }
  void connect(const route& way, const pair_numbers& theirs) override;
  void probe() override;
  bool is_idle() const override { return !keeps_frames(); }
  void halt() override { is_halted_ = true; }

  post_result write(const frame_header& header, const memory::buffer& payload,
                    std::size_t offset) override;
  progress sending() const override;
  bool send_wakeup() override;
  bool awaits_room() const override { return can_send() && stream_.has_datagrams_due(); }
  bool finish_sending() override;
  std::uint32_t mute() override;
  clock::duration time_to_halt() const override { return {}; }
  bool keeps_frames() const override { return stream_.kept_bytes() != 0; }
  void for_each_frame_from(std::uint32_t count, const frame_visitor& visit) override;

  bool can_send() const { return path_ && !is_halted_ && !pair_->has_failed(); }
  bool is_memory_short() const;
  void append(std::vector<std::byte> frame, bool hurries);
  void transmit();
  void set_alarm();

  transport_context& context_;
  const std::shared_ptr<datagram_queue_pair> pair_;
  const peer_id peer_;
  const pair_numbers ours_;
  pair_numbers theirs_{};
  owned<ibv_ah> path_;
  std::size_t payload_bytes_ = 0; ///< The most in a frame.
  datagram_stream stream_;
  clock::time_point alarm_ = datagram_stream::never;
  clock::time_point seen_running_at_;
  unsigned times_seen_running_ = 0;
  bool is_halted_ = false;
  bool is_muted_ = false;
  bool has_peer_left_ = false;
  bool has_asked_for_last_answer_ = false;
  bool has_said_goodbye_ = false;
  std::optional<std::uint64_t> last_request_;
};

} // namespace herald::transport::verbs
