#pragma once

#include "actors/channel/protocol.hpp"
#include "actors/protocols/matching/receiver.hpp"

namespace herald::actors {

/// The actor that matches messages with receives, for some of a runtime's contexts. It only passes
/// each operation and frame to its `sender` or its `receiver`. wire.hpp describes the frames.
class request_handler final : public protocol {
public:
  request_handler(const protocol_setup& setup, const protocol_options& options,
                  const communicator_table& communicators);

  request_handlers::ports ports();

  /// Adds an extension, at start-up.
  template <class Extension, class... Arguments>
  void extend(Arguments&&... arguments) {
    extensions_.all.push_back(
        std::make_unique<Extension>(extension::host{*this, id_, peers_, channel_, completions_,
                                                    sender_, receiver_, extensions_},
                                    std::forward<Arguments>(arguments)...));
  }

  /// Where an extension's messages go. They keep their order with this actor's own.
  template <class Extension, class Message>
  port<Message> port_to() {
    return {*this, [](actor& self, const void* message) {
              auto& handler = static_cast<request_handler&>(self);
              for (const auto& each : handler.extensions_) {
                if (auto* found = dynamic_cast<Extension*>(each.get()))
                  found->handle(*static_cast<const Message*>(message));
              }
              handler.note_unfinished();
            }};
  }

  using protocol::handle;
  void handle(const start_operation& message);
  void handle(const try_message& message);
  void handle(const cancel_operation& message);
  void handle(const set_deadline& message);
  void handle(const frame_arrived& message);
  void handle(const burst_arrived& message);
  void handle(const take_wait_snapshot& message);
  void handle(const forget_context& message) { receiver_.forget(message.context); }

  void receive(const client_connected& message) override;
  void receive(const failures_changed& message) override;

private:
  [[gnu::noinline, gnu::flatten]] void start(operation& target);
  [[gnu::noinline]] bool is_ended_by_extension(operation& target);
  [[gnu::noinline]] void cancel(operation& target);
  [[gnu::noinline]] void settle_drains();
  [[gnu::noinline, gnu::flatten]] bool try_to_self(const envelope& label,
                                                   const memory::buffer& data, operation* send);
  link* plain_link(peer_id from) const;
  void on_message(link& from, const frame::header& header, frame::bytes payload);
  void on_broken_stream(operation& receive);
  void on_withdrawal(link& from, const envelope& label, std::uint64_t number);

  void on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void on_message_complete(link& from) override { receiver_.end_message(from); }
  void on_credit(link& from) override { sender_.on_credit(from); }
  void on_peer_lost(const peer_lost& news, link* with) override;
  bool screen(link& client, frame::header& header, frame::bytes payload) override;
  bool review() override;
  void resume() override;
  void on_alarm() override;

  const peer_id self_;
  extension_list extensions_;
  sender sender_;
  receiver receiver_;
  std::vector<operation*> drains_;
};

} // namespace herald::actors
