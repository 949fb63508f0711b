#include "actors/recovery/agreement_actor.hpp"

#include "actors/request_handler/held_message.hpp"

namespace herald::actors {
namespace {

/// Enough for a million failed ranks, all acknowledged.
constexpr std::uint64_t max_motion_bytes = 9 << 20;

} // namespace

agreement_actor::agreement_actor(board& notices, const directory& actors)
    : actor(notices, "agreement"),
      actors_(actors),
      agreements_(add_counter({"agreements", "Agreements and shrinks that it has finished."})) {}

void agreement_actor::handle(const start_agreement& message) {
  const std::uint64_t context = message.target->team.context;
  chambers_[context].calls.push_back(message.target);
  set_unfinished(++running_ != 0);
  advance(context);
}

void agreement_actor::handle(const request_came& message) {
  auto item = std::make_unique<transit>();
  item->bytes.resize(std::min(message.request->size, max_motion_bytes));
  item->work.kind = action::receive_claimed;
  item->work.claimed = message.request;
  start(std::move(item));
}

/// A motion fails only with its peer, and a letter tells of that.
void agreement_actor::handle(const operation_done& message) {
  const std::unique_ptr<transit> item = std::move(transits_.extract(message.target).mapped());
  if (item->work.is_send() || item->work.result != outcome::success) return;
  heard_motion heard{item->work.peer, {}};
  try {
    heard.said = motion::decode(item->bytes);
  } catch (const std::runtime_error& flaw) {
    return actors_.connections.hang_up_on({{outcome::peer_failed, heard.from, flaw.what()}});
  }
  hear(heard);
  advance(heard.said.about.context);
}

void agreement_actor::receive(const peer_lost& letter) {
  lost_.insert(letter.failure.peer);
  for (auto next = chambers_.begin(); next != chambers_.end();) {
    auto& [context, room] = *next++;
    if (room.session) room.session->on_loss();
    advance(context);
  }
}

void agreement_actor::hear(const heard_motion& heard) {
  const motion::head& about = heard.said.about;
  if (const auto past = latest_.find(about.context);
      past != latest_.end() && about.serial <= past->second.serial) {
    if (about.what == motion::kind::decision) return;
    // A later agreement can have ended only without a member that is still at an earlier one.
    motion answer{about, about.serial == past->second.serial ? past->second.decision
                                                             : verdict{.failed = {about.sender}}};
    answer.about.what = motion::kind::decision;
    return post(heard.from, answer);
  }
  chamber& room = chambers_[about.context];
  if (!room.session || about.serial != room.calls.front()->serial)
    return room.early.push_back(heard);
  const group& members = room.calls.front()->team.members;
  const bool is_member = members.contains(about.sender) && members.peer(about.sender) == heard.from;
  if (is_member || about.what == motion::kind::decision) room.session->on_motion(heard.said);
}

void agreement_actor::advance(std::uint64_t context) {
  const auto found = chambers_.find(context);
  if (found == chambers_.end()) return;
  chamber& room = found->second;
  while (!room.calls.empty()) {
    if (!room.session) convene(room);
    const std::optional<verdict>& decision = room.session->decision();
    if (!decision) return;
    conclude(*room.calls.front(), *decision);
    room.calls.pop_front();
    room.session.reset();
  }
  if (room.early.empty()) chambers_.erase(found);
}

void agreement_actor::convene(chamber& room) {
  const agreement& call = *room.calls.front();
  const group& members = call.team.members;
  room.session.emplace(
      motion::head{{}, call.team.rank, call.team.context, call.serial, 0, 0}, members.size(),
      call.value,
      sitting::surroundings{
          [this, &members](int rank, const motion& said) { post(members.peer(rank), said); },
          [this, &members](int rank) { return lost_.contains(members.peer(rank)); }});
  room.session->open();
  for (const heard_motion& each : std::exchange(room.early, {})) hear(each);
}

/// The failures become this member's own, so that it can acknowledge them.
void agreement_actor::conclude(agreement& call, const verdict& decision) {
  const group& members = call.team.members;
  call.value = decision;
  std::erase_if(call.value.failed, [&](int rank) { return !members.contains(rank); });
  if (members.size() > 1) latest_[call.team.context] = {call.serial, decision};
  for (const int rank : call.value.failed) {
    if (rank == call.team.rank) continue;
    notices().casualties.add(
        {outcome::peer_failed, members.peer(rank), "the others have agreed that it has failed"});
  }
  agreements_.add();
  set_unfinished(--running_ != 0);
  send(actors_.requests.finish, {call.receipt});
}

void agreement_actor::post(peer_id to, const motion& said) {
  auto item = std::make_unique<transit>();
  item->bytes = said.encode();
  item->work.kind = action::send_urgent;
  item->work.peer = to;
  item->work.match = {{own_context::motions, 0, said.about.sender}, 0};
  start(std::move(item));
}

void agreement_actor::start(std::unique_ptr<transit> item) {
  operation& work = item->work;
  work.data = memory::buffer::of(item->bytes.data(), item->bytes.size());
  work.reply_to = &actors_.agreements.step_done;
  transits_.emplace(&work, std::move(item));
  send(actors_.requests.start, {&work});
}

} // namespace herald::actors
