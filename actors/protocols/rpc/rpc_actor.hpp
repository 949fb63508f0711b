#pragma once

#include "actors/channel/protocol.hpp"
#include "actors/protocols/checkpoint/messages.hpp"
#include "actors/protocols/rpc/callee.hpp"
#include "actors/protocols/rpc/messages.hpp"
#include "actors/protocols/rpc/options.hpp"
#include "actors/protocols/rpc/stall_watch.hpp"

namespace herald::actors::rpc {

/// The actor for calls to handlers, on all contexts. It only passes each operation and frame to its
/// `caller`, its `callee` or their `streams`. wire.hpp describes the frames.
class rpc_actor final : public protocol {
public:
  struct surroundings {
    const protocol_options& protocol;
    const options& limits;
    const communicator_table& communicators;
    const checkpoint_ports& checkpoints;
    caller::opener open;
  };

  rpc_actor(const protocol_setup& setup, const surroundings& around);

  rpc::ports ports();

  using protocol::handle;
  void handle(const start_work& message);
  void handle(const finish_call& message);
  void handle(const add_handler& message);
  void handle(const close_calls& message);
  void handle(const cancel_operation& message);
  void handle(const set_deadline& message);
  void handle(const operation_done& message);
  void handle(const forget_context& message);
  void handle(const take_wait_snapshot& message);
  void handle(const take_step& message);

private:
  [[gnu::noinline]] void start_rare(operation& work, owned_data* data);
  [[gnu::noinline]] void cancel(operation& work);
  [[gnu::noinline, gnu::flatten]] void on_message(peer& from);
  [[gnu::noinline]] void on_control_frame(peer& from, const frame::header& header);
  void end_step();

  void on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void on_message_complete(link& from) override { on_message(*known_.find(from.peer)); }
  void on_data(link& from, std::size_t bytes) override;
  void on_credit(link& from) override;
  void on_peer_lost(const peer_lost& news, link* with) override;
  bool screen(link& client, frame::header& header, frame::bytes payload) override;
  bool review() override;
  void resume() override { credit_.resume(); }
  void on_alarm() override;

  const port<operation_done> transfer_done_{this};
  const checkpoint_ports& checkpoints_;
  const std::size_t max_frames_unread_;
  std::uint8_t cut_ = 0; ///< How many checkpoints this rank has begun.
  peer_set known_;
  server_set servers_;
  transfers messages_;
  streams items_;
  caller caller_;
  callee callee_;
  stall_watch stalls_;

  // The step of a checkpoint that is under way.
  std::optional<take_step> step_;
  std::set<peer_id> markers_out_;
  bool has_call_across_cut_ = false;
};

} // namespace herald::actors::rpc
