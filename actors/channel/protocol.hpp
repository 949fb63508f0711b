#pragma once

#include "actors/channel/bulk_transfer.hpp"
#include "actors/channel/flow_control.hpp"

namespace herald::actors {

/// What the runtime gives each protocol's actor.
struct protocol_setup {
  std::string name;
  kernel& shared;
  const network& net;
  const peer_table& peers;
  protocol_id id;
  channel::setup frames;
  bulk_transfer::setup bulk;
};

/// The base of every actor that talks to peers. It has a channel, flow control and bulk transfers
/// of its own, deals with their frames, and passes the rest to the derived class.
///
/// Its turn is its own too. So a protocol that is out of credit, or slow, holds up no other.
class protocol : public actor {
public:
  using control = control_messages<route_found, client_connected, peer_lost, failures_changed>;

  explicit protocol(const protocol_setup& setup);

  protocol_id id() const { return id_; }

  // A derived class may hide the first two with faster ones.
  [[gnu::noinline]] void handle(const frame_arrived& message);
  void handle(const burst_arrived& message);
  void handle(const find_destination& message);
  [[gnu::noinline]] void handle(const frame_returned& message);
  void handle(const flush_frames& message) { channel_.flush(*message.receipt); }

  void receive(const route_found& message);
  void receive(const peer_lost& message);
  virtual void receive(const client_connected& /*message*/) {}
  virtual void receive(const failures_changed& /*message*/) {}

protected:
  /// Gets the first frame of each message, and control frames. It may throw `frame::violation`.
  virtual void on_frame(link& from, const frame::header& header, frame::bytes payload) = 0;

  /// Follows a `channel::receive` that has returned false, unless the peer is lost first.
  virtual void on_message_complete(link& /*from*/) {}

  /// A part of a bulk transfer has come.
  virtual void on_data(link& /*from*/, std::size_t /*bytes*/) {}

  /// The answer to `flow_control::ask`, or more credit unasked.
  virtual void on_credit(link& /*from*/) {}

  /// Its bulk transfers have failed by now. `with` is null if it has no link.
  virtual void on_peer_lost(const peer_lost& /*news*/, link* /*with*/) {}

  /// Sees each frame from a client first, and may change its header. Returns false to drop it.
  virtual bool screen(link& /*client*/, frame::header& /*header*/, frame::bytes /*payload*/) {
    return true;
  }

  /// Runs after each frame and each loss. Returns true while it has work under way of its own.
  virtual bool review() { return false; }

  /// Tells the scheduler whether anything should go on once all callers have left.
  void note_unfinished() {
    const bool is_busy = review();
    set_unfinished(is_busy || bulk_.awaited() + credit_.asked() != 0);
  }

  [[gnu::cold, gnu::noinline]] void expel(peer_id peer, const char* offence);

  const protocol_id id_;
  const network& net_;
  const peer_table& peers_;
  notifier completions_{*this};
  channel channel_;
  flow_control credit_;
  bulk_transfer bulk_;

private:
  void dispatch(const frame_arrived& message);
  void continue_message(link& from, const frame::header& header, frame::bytes part);

  const bool serves_clients_;
  memory::counter violations_;
};

} // namespace herald::actors
