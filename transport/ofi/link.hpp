#pragma once

#include "transport/ofi/copies.hpp"
#include "transport/ofi/frame_writer.hpp"

namespace herald::transport::ofi {

/// The way to one peer. It lasts as long as its control link, over which both sides say the same.
///
/// Each tells its endpoint's name, and sends the other an empty message, since having one provider
/// does not mean that a packet gets through. Each then says whether the other's has come. To end
/// the link, a side tells how many messages it has sent, and waits for the other to take them and
/// hang up.
class link {
public:
  link(transport_context* context, peer_id peer)
      : context_(*context),
        peer_(peer),
        writer_(*context, peer),
        reader_(context->home, context->readers, peer),
        copies_(*context, peer) {}

  peer_id peer() const { return peer_; }

  /// Asks for a call of `host::connected` once the link is ready.
  void await();

  /// Keeps what has happened on the control link for the next `advance`.
  void note(control_links::news what) { inbox_.push_back(std::move(what)); }

  post_result write(const frame_header& header, const memory::buffer& payload, std::size_t offset,
                    urgency level);
  bool holds_frames() const { return writer_.holds_frames(); }
  bool start_copy(const remote_copy& work);

  // For completions.
  void on_sent() { writer_.on_sent(); }
  void on_copied(copy& done, bool succeeded) { copies_.on_completion(done, succeeded); }

  /// Has both sides make sure that they get all frames that the other has sent so far.
  void audit();

  /// Ends the link, unless the control link shows that the peer has gone, and how.
  void fail(const std::string& cause);
  bool has_failed() const { return !fault_.empty(); }

  /// Disconnects with no call of `host::lose`, once the peer has all that was posted. If that
  /// `is_owed`, a runtime that stops waits for it.
  void leave(bool is_owed);
  bool owes_frames() const { return is_owed_ && stage_ == stage::in_use; }

  /// Does what news, completions and the time have made due. Returns true if it has to be called
  /// again after each poll.
  bool advance();
  bool has_ended() const { return stage_ == stage::ended; }
  bool is_open() const { return stage_ < stage::ending; }

  bool is_advancing = false; ///< For the transport.

private:
  struct control_message {
    enum : std::uint8_t {
      cause = control_links::cause_message,
      name, ///< Values: the token, and the name's length. Payload: some of the name.
      ping,
      pong,
      verdict, ///< Value: whether the empty message has come.
      count,   ///< Values: how many messages have been sent, and 1 to ask for the same.
      goodbye, ///< Value: how many messages have been sent.
    };
  };

  enum class stage : std::uint8_t {
    dialling,
    probing,
    in_use,
    ending,   ///< It delivers the peer's last frames, and waits for its copies.
    declined, ///< It stays, so that a later `connect` does not try again.
    ended,
  };

  void on(control_links::opened news);
  void on(const control_links::received& news);
  void on(const departure& how);
  void probe();
  void decide();
  bool has_pinged_for(unsigned pongs);
  void check_health();
  void end(departure how);
  bool finish_ending();

  transport_context& context_;
  const peer_id peer_;
  stage stage_ = stage::dialling;
  bool is_awaited_ = false;
  bool is_leaving_ = false;
  bool is_owed_ = false;
  std::list<control_links::news> inbox_;

  std::string their_name_;
  std::optional<fi_addr_t> address_;
  bool has_sent_probe_ = false;
  std::optional<bool> verdict_;
  std::optional<bool> their_verdict_;

  frame_writer writer_;
  frame_reader reader_;
  copies copies_;

  unsigned pongs_ = 0;
  std::optional<clock::time_point> ping_at_ = clock::time_point(); ///< Unless one is out.

  std::optional<std::uint32_t> expected_; ///< How many messages the peer is known to have sent.
  std::uint32_t delivered_when_checked_ = 0;
  bool has_peer_left_ = false;
  bool has_peer_hung_up_ = false;
  std::string fault_;
  std::string their_cause_;
  std::optional<departure> ending_; ///< Until the host has been told.
  std::uint64_t ends_at_ = 0;       ///< A `times_emptied`.
  clock::time_point abandon_at_;
};

} // namespace herald::transport::ofi
