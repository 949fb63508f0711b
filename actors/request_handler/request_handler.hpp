#pragma once

#include "actors/request_handler/guest_desk.hpp"
#include "actors/request_handler/recorder.hpp"
#include "actors/request_handler/vigil.hpp"

namespace herald::actors {

/// The actor that runs point-to-point operations. It only routes each message to the part that
/// deals with it; `wire.hpp` describes the protocols' frames.
class request_handler final : public actor {
public:
  using letters = letter_list<route_found, peer_lost, close_service, announce_failures>;

  struct job_facts {
    peer_id self;
    std::size_t size;
    bool crowded; ///< More ranks than processors on this host.
  };

  request_handler(board& notices, const directory& actors, const protocol_options& options,
                  const job_facts& job, const alarm_clock& alarm);

  void handle(const start_operation& message);
  void handle(const cancel_operation& message);
  void handle(const set_deadline& message);
  void handle(const watch_operation& message) {
    notifier_.watch(*message.target, *message.listener);
  }
  void handle(const recall_listener& message) {
    notifier_.recall(*message.target, message.listener);
  }
  void handle(const finish_operation& message) { outlet_.release(*message.target); }
  void handle(const alarm_rang& message);
  void handle(const frame_arrived& message);
  void handle(const burst_arrived& message);
  void handle(const find_destination& message);
  void handle(const frame_returned& message);
  void handle(const take_survey& message);
  void handle(const operation_done& message) { recorder_.on_done(*message.target); }
  void receive(const route_found& letter);
  void receive(const peer_lost& letter);
  void receive(const close_service& letter) { closing_.push_back(letter.side); }
  void receive(const announce_failures& letter);

private:
  request_handler(board& notices, const directory& actors, const protocol_options& options,
                  const job_facts& job, const alarm_clock& alarm, const budget& funds);

  void resume() override;
  [[gnu::noinline, gnu::flatten]] void start(operation& target);
  void cancel(operation& target);
  [[gnu::noinline]] bool forestall(operation& target);
  [[gnu::noinline]] void start_other(operation& target);
  void start_access(operation& target);
  [[gnu::noinline]] void take_message(peer_id from, const wire::frame_header& header,
                                      std::span<const std::byte> payload);
  [[gnu::noinline]] void answer_withdrawal(peer_id from, const envelope& label,
                                           std::uint64_t number);
  [[gnu::cold, gnu::noinline]] void revoke(std::uint64_t context);
  void review_wave();
  [[gnu::noinline]] void end_copy(outgoing& frame);
  [[gnu::noinline]] void screen(const frame_arrived& message);
  void dispatch(peer_id from, const wire::frame_header& header, std::span<const std::byte> payload);
  [[gnu::cold, gnu::noinline]] void expel(peer_id peer, const char* offence);
  bool is_guest(peer_id peer) const { return peer.index >= job_size_ && !peer.is_foreign(); }
  [[gnu::noinline]] void settle_drains();
  [[gnu::cold, gnu::noinline]] void keep_vigil(peer_id from, const wire::frame_header& header);
  void confirm_failures();
  void announce_failed_ranks();

  void note_unfinished() { set_unfinished(sender_.awaited() + fetcher_.awaited() != 0); }

  const directory& actors_;
  const std::size_t job_size_;
  const bool keeps_going_;
  bool has_revocations_ = false;
  bool is_wary_ = false; ///< There are revocations or a wave, so `forestall` must see each start.
  notifier notifier_;
  ledger ledger_;
  outlet outlet_;
  sender sender_;
  creditor creditor_;
  fetcher fetcher_;
  lookout lookout_;
  receiver receiver_;
  guest_desk desk_;
  vigil vigil_;
  recorder recorder_;
  memory::counter violations_;
  std::vector<operation*> drains_;
  std::vector<const peer_failure*> unconfirmed_;
  std::vector<const peer_failure*> unannounced_;
  bool announces_failures_ = false;
  std::vector<std::shared_ptr<transport::service>> closing_;
  std::vector<std::shared_ptr<transport::service>> due_to_close_;
};

} // namespace herald::actors
