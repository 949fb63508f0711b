#pragma once

#include "transport/verbs/datagram_endpoint.hpp"
#include "transport/verbs/link_copies.hpp"
#include "transport/verbs/streamed_frames.hpp"

namespace herald::transport::verbs {

/// The way to one peer. It lasts as long as its control link, whatever becomes of the rails.
///
/// Its frames take one carrier, which is a connection or else datagrams, on the first pair of rails
/// that works. If none does at first, the link is declined. If that carrier fails later, or is to
/// make way for the other kind, each side tells how many frames it has delivered, and the other
/// sends the rest again over the control link. That carries all frames until a new carrier is
/// ready, on any rail. Each side then holds its frames back until the other has caught up with the
/// control link. So none is lost, doubled or overtaken.
class link {
public:
  link(transport_context* context, peer_id peer)
      : context_(*context),
        peer_(peer),
        frames_(*context, peer, frames_slot),
        copies_(*context, peer, rails_) {}

  peer_id peer() const { return peer_; }

  /// Asks for a call of `host::connected` once the link is ready.
  void await();

  /// Keeps what has happened on the control link for the next `advance`.
  void note(control_links::news what) {
    inbox_.push_back(std::move(what));
    pause_at_ = clock::now() + context_.idle_time;
  }

  /// Null unless frames can be posted to it.
  frame_carrier* frames() const { return way_ == way::carrier ? carrier_ : nullptr; }

  /// For when `frames` is null.
  post_result write_to_control_link(const frame_header& header, const memory::buffer& payload,
                                    std::size_t offset);

  bool start_copy(const remote_copy& work);

  /// Disconnects with no call of `host::lose`, once the peer has all that was posted. If that
  /// `is_owed`, a runtime that stops waits for it.
  void leave(bool is_owed);
  bool owes_frames() const { return is_owed_ && stage_ == stage::in_use; }

  /// Does what news, completions, failures and the time have made due. Returns true if it has to be
  /// called again after each poll.
  bool advance();

  /// It waits for a completion, and perhaps no caller does.
  bool needs_waking() const;
  bool has_ended() const { return stage_ == stage::ended; }

  bool is_advancing = false; ///< For the transport.

private:
  /// Those before it are for copies, one for each pair of rails.
  static constexpr unsigned frames_slot = memory::max_adapters;

  enum class stage : std::uint8_t {
    dialling,
    awaiting_ports,
    connecting,
    in_use,
    ending,   ///< It has stopped, and delivers the peer's last frames.
    declined, ///< It stays, so that a later `connect` does not try again.
    ended,
  };

  /// What this side's frames take.
  enum class way : std::uint8_t { none, carrier, control_link, held_for_peer };

  // These are in link_setup.cpp.
  void take_news();
  void on(control_links::opened news);
  void on(const control_links::received& news);
  void on(const departure& how);
  void on_port(const port_address& address, std::uint64_t count, wish theirs);
  void offer_carrier();
  void forget_carrier() { carrier_ = datagrams_ = nullptr; }
  bool has_other_way() const {
    return stage_ == stage::in_use || attempts_ + 1 < rails_.pairs.size();
  }
  void advance_frames();
  void recover();
  void begin_use();
  void decline(const std::string& cause);

  // These are in link_datagrams.cpp.
  wish own_wish() const;
  void advance_datagrams();
  void note_traffic(clock::time_point now);
  void ping();
  void on_pong(wish theirs);
  void pause_control_link_if_idle();

  void set_way(way next);
  void stream(std::span<const std::byte> frame);
  bool deliver_streamed();
  bool has_sent_all();
  void end(departure how);

  transport_context& context_;
  const peer_id peer_;
  stage stage_ = stage::dialling;
  way way_ = way::none;
  bool is_awaited_ = false;
  bool is_leaving_ = false;
  bool is_owed_ = false;
  std::vector<port_address> our_ports_; ///< As the peer was told, so both pair the rails alike.
  paired_rails rails_;
  connection frames_;
  frame_carrier* carrier_ = nullptr;       ///< That one's.
  datagram_endpoint* datagrams_ = nullptr; ///< The same, if it is of that kind.

  // Both sides have the same in these.
  std::size_t attempts_ = 0; ///< Those that a rail has failed. The rails are taken in turn.
  bool uses_datagrams_ = false;
  bool may_use_datagrams_ = false;

  wish first_wish_{};
  bool is_busy_ = false;
  bool awaits_pong_ = false;
  std::optional<clock::time_point> pause_at_; ///< For the control link, if no more comes over it.
  bool watches_peer_ = false; ///< Its control link stays, to tell of the peer's end.
  clock::time_point counted_at_;
  std::uint32_t counted_frames_ = 0;
  link_copies copies_;
  std::list<control_links::news> inbox_;
  streamed_frames streamed_;
  std::string their_cause_;
  departure ending_;
  std::uint64_t ends_at_ = 0; ///< The `rail::horizon` by which its last frames have been delivered.
};

} // namespace herald::transport::verbs
