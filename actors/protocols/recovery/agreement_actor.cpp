#include "actors/protocols/recovery/agreement_actor.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

/// Enough for a million failed ranks, in each of the lists.
constexpr std::uint64_t max_message_bytes = 13 << 20;

} // namespace

agreement_actor::agreement_actor(const protocol_setup& setup,
                                 const communicator_table& communicators)
    : protocol(setup),
      communicators_(communicators),
      agreements_(add_counter({"agreements", "Agreements and shrinks that it has finished."})) {}

void agreement_actor::handle(const start_agreement& message) {
  const std::uint64_t context = message.target->comm.context;
  contexts_[context].calls.push_back(message.target);
  ++running_;
  advance(context);
  note_unfinished();
}

void agreement_actor::handle(const forget_context& message) {
  latest_.erase(message.context);
  const auto found = contexts_.find(message.context);
  if (found == contexts_.end() || !found->second.calls.empty()) return;
  const auto unanswered = contexts_.extract(found);
  for (const heard_message& each : unanswered.mapped().early) hear(each);
}

void agreement_actor::on_frame(link& from, const frame::header& header, frame::bytes payload) {
  const std::size_t size = frame::size_of(header);
  if (frame::type_of(header) != 0 || size > max_message_bytes) frame::reject();
  std::string& bytes = arriving_[from.peer];
  bytes.resize(size);
  if (channel::receive(from, memory::buffer::of(bytes.data(), size), size, payload))
    on_message_complete(from);
}

void agreement_actor::on_message_complete(link& from) {
  heard_message heard{from.peer, {}};
  try {
    heard.said = agreement_message::decode(arriving_.extract(from.peer).mapped());
  } catch (const std::runtime_error& flaw) {
    throw frame::violation(flaw.what());
  }
  hear(heard);
  advance(heard.said.about.context);
}

void agreement_actor::on_peer_lost(const peer_lost& news, link* /*with*/) {
  arriving_.erase(news.peer);
  for (auto next = contexts_.begin(); next != contexts_.end();) {
    auto& [context, room] = *next++;
    if (room.round) is_excluded() ? room.round->withdraw() : room.round->on_loss();
    advance(context);
  }
}

void agreement_actor::hear(const heard_message& heard) {
  if (is_excluded()) return;
  const agreement_message::head& about = heard.said.about;
  const bool wants_answer = about.what < agreement_message::kind::decision;
  if (const auto past = latest_.find(about.context);
      past != latest_.end() && about.serial <= past->second.serial) {
    if (!wants_answer) return;
    // A later agreement can have ended only without a member that is still at an earlier one.
    const std::optional<verdict> decision = about.serial == past->second.serial
                                                ? past->second.decision
                                                : verdict{.failed = {about.sender}};
    agreement_message answer{about, decision.value_or(verdict{})};
    answer.about.what =
        decision ? agreement_message::kind::decision : agreement_message::kind::gone;
    return post(heard.from, answer);
  }
  if (!contexts_.contains(about.context) && communicators_.has_gone(about.context)) {
    agreement_message answer{about};
    answer.about.what = agreement_message::kind::gone;
    return wants_answer ? post(heard.from, answer) : void();
  }
  context_state& room = contexts_[about.context];
  if (!room.round || about.serial != room.calls.front()->serial) return room.early.push_back(heard);
  const group& members = room.calls.front()->comm.members;
  const bool is_member = members.contains(about.sender) && members.peer(about.sender) == heard.from;
  if (about.what == agreement_message::kind::gone) {
    if (const std::optional<int> rank = members.rank_of(heard.from)) room.round->on_gone(*rank);
  } else if (is_member || !wants_answer) {
    room.round->on_message(heard.said);
  }
}

void agreement_actor::advance(std::uint64_t context) {
  const auto found = contexts_.find(context);
  if (found == contexts_.end()) return;
  context_state& room = found->second;
  while (!room.calls.empty()) {
    if (!room.round) begin_round(room);
    if (!room.round->decision()) return;
    conclude(*room.calls.front(), *room.round);
    room.calls.pop_front();
    room.round.reset();
  }
  if (room.early.empty()) contexts_.erase(found);
}

void agreement_actor::begin_round(context_state& room) {
  const agreement& call = *room.calls.front();
  const group& members = call.comm.members;
  room.round.emplace(
      agreement_message::head{{}, call.comm.rank, call.comm.context, call.serial, 0, 0},
      members.size(), call.value,
      agreement_round::surroundings{[this, &members](int rank, const agreement_message& said) {
                                      post(members.peer(rank), said);
                                    },
                                    [this, &members](int rank) {
                                      return channel_.failure_of(members.peer(rank)) != nullptr;
                                    }});
  is_excluded() && members.size() > 1 ? room.round->withdraw() : room.round->open();
  for (const heard_message& each : std::exchange(room.early, {})) hear(each);
}

void agreement_actor::conclude(agreement& call, const agreement_round& round) {
  const group& members = call.comm.members;
  call.value = *round.decision();
  std::erase_if(call.value.failed, [&](int rank) { return !members.contains(rank); });
  if (members.size() > 1 && !communicators_.has_gone(call.comm.context))
    latest_[call.comm.context] = {call.serial,
                                  round.is_left_out() ? std::nullopt : round.decision()};
  agreements_.add();
  --running_;
  if (call.value.failed.empty() && !peers_.failed().is_recovering())
    return receipt::complete(*call.receipt);
  failures_agreed news{{}, call.receipt};
  for (const int rank : call.value.failed) {
    if (rank != call.comm.rank) news.peers.push_back(members.peer(rank));
  }
  net_.connections.agreed(std::move(news));
}

void agreement_actor::post(peer_id to, const agreement_message& said) {
  const std::string bytes = said.encode();
  channel_.send(channel_.to(to), frame::make(0U, 0, 0, bytes.size()),
                memory::buffer::of(bytes.data(), bytes.size()), transport::urgency::urgent);
}

} // namespace herald::actors
