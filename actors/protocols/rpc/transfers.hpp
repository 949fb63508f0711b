#pragma once

#include "actors/channel/flow_control.hpp"
#include "actors/protocols/rpc/byte_budget.hpp"

namespace herald::actors::rpc {

/// Moves the messages of calls, in frames or as bulk transfers, and counts the memory of those that
/// come. It knows nothing of what they mean.
class transfers {
public:
  struct setup {
    channel& frames;
    flow_control& credit;
    bulk_transfer& bulk;
    const port<operation_done>& done;
    std::size_t eager_limit_bytes;
    std::size_t client_budget_bytes;
    std::size_t service_budget_bytes;
  };

  explicit transfers(const setup& parts);

  channel& frames() const { return parts_.frames; }
  const byte_budget& arguments() const { return arguments_; }

  /// Does nothing if the peer has gone.
  void tell(const peer& to, const frame::header& header,
            transport::urgency level = transport::urgency::relaxed) const {
    if (to.with != nullptr) parts_.frames.send_control(*to.with, header, level);
  }

  // Sending, to a peer that has not gone.

  enum class way : std::uint8_t {
    in_frames,
    with_next, ///< In frames, which may wait for those that are about to follow.
    announced,
    not_yet,
  };

  way way_for_reply(std::size_t bytes) const {
    return bytes <= inline_limit_bytes_ ? way::in_frames : way::announced;
  }

  /// Pays for a request or an item. If that is `not_yet`, the call is among
  /// `peer::awaiting_credit`.
  way pay(call& sender, std::size_t data_bytes, std::size_t trailer_bytes);
  static void stop_waiting(call& sender);

  /// Returns true if the message has left. Otherwise the data must last until what `make_on_end`
  /// returns is called, with the peer's failure if there is one.
  template <class MakeOnEnd>
  bool send(peer& to, const wire::label& label, way how, frame::bytes data, frame::bytes trailer,
            MakeOnEnd make_on_end) {
    if (start_sending(to, label, how, data, trailer)) [[likely]]
      return true;
    keep_spare(to, make_on_end());
    return false;
  }

  // Receiving.

  /// Starts to take a message. Returns true if it is whole, and then `take` must follow.
  static bool receive(peer& from, const frame::header& header, frame::bytes payload);

  /// Fills in a message, and returns its trailer. That lasts until the next call.
  frame::bytes take(peer& from, const wire::label& label, incoming_message& message);

  /// Fetches an announced message's data once there is room. `on_end` hears whether that has
  /// worked, unless the message has been released by then.
  [[gnu::noinline]] void fetch_data(peer& from, incoming_message& message, fetch::purpose what,
                                    std::function<void(bool has_data)> on_end);

  /// Gives back all that a message is counted for. Its data stays.
  void release(peer& from, incoming_message& message) {
    if (message.credit_cost != 0) release_credit(from, message);
    if (message.header_bytes != 0) [[unlikely]]
      release_announced(from, message);
  }

  /// Counts a part of a bulk transfer that has come.
  void note_data(peer& from, std::size_t bytes) const;

  [[gnu::noinline]] void on_done(const operation& work);
  static void on_peer_lost(peer& lost);

  /// Ends a retired connection once nothing needs it.
  [[gnu::noinline]] void hang_up_if_unused(const peer& service) const;

private:
  using on_end_function = std::function<void(const peer_failure*)>;

  struct transfer {
    operation work;
    std::vector<std::byte> joined;
    std::unique_ptr<std::byte[]> room;
    std::shared_ptr<peer> other;
    on_end_function on_end;
    std::list<transfer>::iterator place;
  };

  bool start_sending(peer& to, const wire::label& label, way how, frame::bytes data,
                     frame::bytes trailer);
  transfer& spare();
  [[gnu::noinline]] void keep_spare(peer& other, on_end_function on_end);

  void release_credit(peer& from, incoming_message& message);
  [[gnu::noinline]] void release_announced(peer& from, incoming_message& message);
  void give_back_arguments(peer& from, std::size_t bytes);
  [[gnu::noinline]] void start_fetches(peer& from, fetch::purpose what);
  void start(peer& from, fetch& wanted);
  void end_fetch(peer& from, fetch& wanted, std::unique_ptr<std::byte[]> room, bool has_come);

  const setup parts_;
  const std::size_t inline_limit_bytes_;
  byte_budget arguments_;
  std::list<transfer> spare_; ///< The one that the next transfer uses.
  std::list<transfer> under_way_;
  std::unique_ptr<std::byte[]> latest_announcement_;
};

} // namespace herald::actors::rpc
