#pragma once

#include <map>

#include "actors/channel/protocol.hpp"
#include "actors/protocols/collective/schedule.hpp"
#include "actors/protocols/matching/messages.hpp"
#include "actors/protocols/rma/messages.hpp"
#include "actors/protocols/rma/origin_region.hpp"

namespace herald::actors {

/// The actor that carries this rank's one-sided accesses to other ranks, and knows which of them
/// are complete. Accesses to one part of a region leave in order, and end in order.
class rma_origin final : public protocol {
public:
  /// A notice is a message, and a fence ends with a collective.
  rma_origin(const protocol_setup& setup, const request_handlers& notices,
             const port<run_schedule>& collectives);
  rma_origin(const rma_origin&) = delete;
  rma_origin& operator=(const rma_origin&) = delete;
  ~rma_origin() override;

  using protocol::handle;
  void handle(const try_put& message);
  static void handle(const inspect_region& message);
  void handle(const confirm_region& message);
  void handle(const wake_callers& message);
  [[gnu::noinline]] void handle(const start_access& message);
  [[gnu::noinline]] void handle(const operation_done& message);

private:
  // The order of requests, in origin.cpp.
  target_state& target_of(origin_region& region, int rank);
  [[gnu::noinline]] target_state& meet(origin_region& region, int rank);
  void add_flushes(rma_operation& work, verb what, int rank);
  void add_request(target_state& to, rma_operation& work, verb what);
  void insert(request_list& list, request_list::iterator place, const request_task& task);
  void advance(target_state& to);
  void update_activity(target_state& to);
  bool launch_next(target_state& to);
  bool give_up_adapter(target_state& to);
  void note_fault(origin_request& request, const access_fault& fault);
  void note_result(origin_request& request, const operation& transfer);
  void end_step(origin_request& request);
  void retire(request_list& list, request_list::iterator request);
  bool review() override;
  void finish(rma_operation& work);

  // Their frames and transfers, in origin_transfers.cpp.
  void launch_copy(origin_request& request);
  void launch_notice(origin_request& request);
  bool try_paying(origin_request& request, link& with, bool asks);
  void transmit(origin_request& request, link& with, bool asks);
  template <class Start>
  void run(origin_request& request, operation& transfer, const memory::buffer& data, Start start);
  void on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void on_message_complete(link& from) override;
  void on_credit(link& from) override;
  void on_peer_lost(const peer_lost& news, link* with) override;

  const request_handlers& notices_;
  const port<run_schedule> collectives_;
  const port<operation_done> transfer_done_{this};
  request_list aside_; ///< Under way, for the operations that stand aside.
  request_list spares_;
  chain<rma_operation> operations_;
  std::vector<rma_operation*> finished_;
  boost::unordered_flat_map<std::uint64_t, origin_request*> unanswered_; ///< By their numbers.
  std::map<peer_id, origin_request*> half_answered_;
  std::map<peer_id, std::vector<target_state*>> out_of_credit_;
  std::size_t steps_due_ = 0; ///< The sum of all requests' `pending`.
  std::uint64_t next_number_ = 0;

  memory::counter requests_;
  memory::counter shown_operations_;
};

} // namespace herald::actors
