#pragma once

#include <list>
#include <map>

#include "actors/channel/protocol.hpp"
#include "actors/operations/communicator_table.hpp"
#include "actors/protocols/recovery/agreement.hpp"
#include "actors/protocols/recovery/agreement_round.hpp"
#include "actors/protocols/recovery/messages.hpp"

namespace herald::actors {

/// The actor that runs agreements, one at a time on each communicator. It goes on answering for
/// the latest of each until that is freed, since a member that dies may have told only some others
/// of its decision.
///
/// Each of its frames is an encoded `agreement_message`. A round has only so many, so they take no
/// credit.
class agreement_actor final : public protocol {
public:
  agreement_actor(const protocol_setup& setup, const communicator_table& communicators);

  using protocol::handle;
  [[gnu::noinline]] void handle(const start_agreement& message);
  void handle(const forget_context& message);

private:
  struct heard_message {
    peer_id from;
    agreement_message said;
  };

  /// A communicator with an agreement that has begun, here or elsewhere.
  struct context_state {
    std::list<agreement*> calls;
    std::optional<agreement_round> round; ///< For the first of them.
    std::vector<heard_message> early;
  };

  struct past_decision {
    std::uint64_t serial;
    std::optional<verdict> decision; ///< Unless this member was left out, and never heard it.
  };

  void on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void on_message_complete(link& from) override;
  void on_peer_lost(const peer_lost& news, link* with) override;
  bool review() override { return running_ != 0; }

  /// Then the others hang up on this rank, and as a coordinator it would leave them out for that.
  bool is_excluded() const { return peers_.failed().excludes_self(); }

  void hear(const heard_message& heard);
  void advance(std::uint64_t context);
  void begin_round(context_state& room);
  void conclude(agreement& call, const agreement_round& round);
  void post(peer_id to, const agreement_message& said);

  const communicator_table& communicators_;
  std::map<std::uint64_t, context_state> contexts_;
  std::map<std::uint64_t, past_decision> latest_;
  std::map<peer_id, std::string> arriving_;
  std::size_t running_ = 0;
  memory::counter agreements_;
};

} // namespace herald::actors
