#include "actors/protocols/checkpoint/in_flight_log.hpp"

#include <new>

namespace herald::actors {
namespace {

constexpr envelope checkpoint_notice{own_context::checkpoint_notices, 0, 0};

constexpr const char* strayed =
    "a message was in flight on another communicator, and only those on this one are saved";
constexpr const char* no_room = "there was no memory for the messages in flight";

bool is_watched(const envelope& label) {
  const subcontext way = subcontext_of(label.context);
  const bool is_own =
      label.context >= own_context::checkpoints && label.context < fixed_contexts * context_stride;
  return way > subcontext::messages && way <= subcontext::partitions && !is_own;
}

bool concerns_cut(const envelope& label) {
  return subcontext_of(label.context) == subcontext::messages || is_watched(label);
}

} // namespace

in_flight_log::in_flight_log(const host& handler, const setup& how)
    : extension(handler),
      setup_(how),
      saved_(handler.owner.add_counter(
          {"saved_messages", "Messages in flight that checkpoints caught."})),
      shown_held_(handler.owner.add_counter(
          {"held_back_messages",
           "Messages that wait for this rank to start a checkpoint, or for one to save them.",
           memory::metric_kind::level})) {}

void in_flight_log::handle(const take_step& message) {
  step_ = message;
  if (message.step == checkpoint_step::cut) {
    cut(*message.log);
  } else if (message.step == checkpoint_step::replay) {
    replay(*message.log);
  } else if (message.step == checkpoint_step::unmark) {
    is_marking_ = false;
    marked_.clear();
  }
  settle();
}

void in_flight_log::replay(const recording& log) {
  if (request_handlers::index_for(log.comm.context) != host_.index) return;
  for (const saved_message& each : log.messages) {
    host_.receives.announce({log.comm.context, each.bits, each.source}, each.payload,
                            log.comm.members.peer(each.source));
  }
}

void in_flight_log::handle(const checkpoint_begun& message) {
  if (message.number <= cut_) return;
  cut_heard_ = std::max(cut_heard_, message.number);
  host_.receives.announce(checkpoint_notice, {});
  settle();
}

// As a sender.

void in_flight_log::cut(recording& log) {
  recording_ = &log;
  objection_ = nullptr;
  room_bytes_ = setup_.budget_bytes;
  ++cut_;
  host_.receives.retract(checkpoint_notice);
  if (has_given_up_) return;
  check_for_loose_ends();
  const auto is_in_flight = [&](const held_message& each) {
    return subcontext_of(each.label.context) == subcontext::messages && is_rank(each.peer);
  };
  // Those that are held back are the latest from their senders.
  std::map<std::uint32_t, std::deque<held_back>> early;
  for (auto& [rank, from] : sources_) early[rank].swap(from.line);
  for (held_message* each : host_.receives.intercept_if(is_in_flight)) save(*each);
  for (auto& [rank, from] : sources_) {
    from.line.insert(from.line.end(), early[rank].begin(), early[rank].end());
    release_early(from);
  }
  is_marking_ = true;
  host_.frames.for_each_link([&](const link& to) {
    if (is_rank(to.peer) && (to.sent != 0 || !to.waiting.empty())) mark(to.peer.index);
  });
}

void in_flight_log::check_for_loose_ends() {
  std::size_t in_line = 0;
  for (const auto& [rank, from] : sources_) {
    for (const held_back& each : from.line)
      in_line += each.message->label.context == recording_->comm.context ? 1 : 0;
  }
  if (host_.receives.loose_ends_on(recording_->comm.context) != in_line)
    object(recording::pending_receive);

  // Each watched message that waits must be an early one, and each early one must still wait.
  std::size_t waiting = 0;
  host_.receives.unexpected().visit_ends(~std::size_t{0}, [&](const held_message& each) {
    if (!is_rank(each.peer) || !is_watched(each.label)) return;
    const source& from = sources_[each.peer.index];
    if (from.cut < cut_ || each.number < from.marker_number) object(recording::crossed_cut);
    ++waiting;
  });
  if (std::exchange(early_watched_, 0) != waiting) object(recording::crossed_cut);
}

bool in_flight_log::before_start(operation& work) {
  if (is_marking_ && work.is_send() && is_rank(work.peer) && concerns_cut(work.match.wanted))
    mark(work.peer.index);
  return false;
}

/// Its sender's state may count it as sent, and its receiver would never save it.
void in_flight_log::before_cancelling_send() {
  object("a send was cancelled during the checkpoint");
}

void in_flight_log::mark(std::uint32_t rank) {
  if (!marked_.insert(rank).second) return;
  operation& marker = *new_operation(action::send_synchronous);
  marker.peer = {rank, 0};
  marker.match = {{own_context::markers, cut_, static_cast<std::int32_t>(setup_.self)}, 0};
  ++markers_out_;
  host_.sends.start(marker);
}

std::shared_ptr<operation> in_flight_log::new_operation(action kind) {
  auto work = std::make_shared<operation>();
  work->kind = kind;
  work->reply_to = &setup_.done;
  work->begin();
  under_way_.emplace(work.get(), work);
  return work;
}

// As a receiver.

bool in_flight_log::intercepts(peer_id from, const envelope& label) const {
  return is_rank(from) && !setup_.communicators.voids(label) &&
         (label.context == own_context::markers || (is_listening_ && concerns_cut(label)));
}

void in_flight_log::on_intercepted(held_message& message) {
  source& from = sources_[message.peer.index];
  if (message.label.context == own_context::markers) {
    on_marker(message);
  } else if (is_watched(message.label)) {
    if (from.cut < cut_) object(recording::crossed_cut);
    early_watched_ += from.cut > cut_ ? 1 : 0;
    host_.receives.admit(message);
  } else if (recording_ != nullptr && from.cut < cut_ && !has_given_up_) {
    save(message);
  } else {
    from.line.push_back({&message, from.cut > cut_ && !has_given_up_});
    ++held_;
  }
  advance(from);
  settle();
}

void in_flight_log::on_marker(held_message& marker) {
  source& from = sources_[marker.peer.index];
  from.cut = marker.label.bits;
  from.marker_number = marker.number;
  cut_heard_ = std::max(cut_heard_, from.cut);
  host_.receives.dismiss(marker, outcome::success);
}

/// The copy takes the original's place, so a message is never lost for want of memory to save it.
void in_flight_log::save(held_message& message) {
  std::deque<held_back>& line = sources_[message.peer.index].line;
  held_back& entry = line.emplace_back(held_back{&message});
  ++held_;
  if (message.label.context != recording_->comm.context) object(strayed);
  if (message.size > room_bytes_) object("more was in flight than HERALD_CHECKPOINT_BUDGET allows");
  if (objection_ != nullptr) return;
  room_bytes_ -= message.size;
  try {
    entry.message = &host_.receives.blank_for(message);
  } catch (const std::bad_alloc&) {
    return object(no_room);
  }
  entry.fetch = new_operation(action::receive_claimed);
  entry.fetch->claimed = &message;
  entry.fetch->data = {entry.message->payload(), entry.message->size};
  ++saving_;
  host_.receives.start(*entry.fetch);
}

void in_flight_log::advance(source& from) {
  for (; !from.line.empty(); from.line.pop_front(), --held_) {
    const auto& [message, is_early, fetch] = from.line.front();
    if (is_early || (fetch && fetch->holds != 0)) return;
    if (fetch) note(*fetch, *message);
    if (fetch && fetch->result != outcome::success) {
      host_.receives.dismiss(*message, std::nullopt); // Its sender has gone.
    } else {
      host_.receives.admit(*message);
    }
  }
}

void in_flight_log::note(const operation& fetch, held_message& message) {
  --saving_;
  if (fetch.result != outcome::success) return object("a message in flight did not come whole");
  try {
    recording_->messages.push_back(
        {message.label.source, message.label.bits,
         std::string(reinterpret_cast<const char*>(message.payload()), message.size)});
    saved_.add();
  } catch (const std::bad_alloc&) {
    object(no_room);
  }
}

void in_flight_log::release_early(source& from) {
  for (held_back& each : from.line) each.is_early = false;
  advance(from);
}

bool in_flight_log::withdraw(peer_id from, std::uint64_t number) {
  const auto found = sources_.find(from.index);
  if (found == sources_.end()) return false;
  std::deque<held_back>& line = found->second.line;
  const auto chosen = std::ranges::find_if(
      line, [&](const held_back& each) { return !each.fetch && each.message->number == number; });
  if (chosen == line.end()) return false;
  host_.receives.dismiss(*chosen->message, std::nullopt);
  line.erase(chosen);
  --held_;
  settle();
  return true;
}

// Ends.

void in_flight_log::handle(const operation_done& message) {
  const operation& work = *message.target;
  const std::shared_ptr<operation> kept = std::move(under_way_.extract(&work).mapped());
  if (work.is_send()) {
    --markers_out_;
    if (work.result != outcome::success) object("a marker did not reach its rank");
  } else {
    advance(sources_[work.peer.index]);
  }
  settle();
}

/// What it has sent whole can still be received.
void in_flight_log::on_peer_lost(const peer_lost& news) {
  const peer_failure& failure = *news.failure;
  if (!is_rank(news.peer)) return;
  has_lost_a_rank_ |= failure.kind != outcome::peer_closed;
  if (const auto found = sources_.find(failure.peer.index); found != sources_.end())
    release_early(found->second);
  settle();
}

/// Their senders may be waiting for them, and this rank may be about to wait for those senders.
void in_flight_log::handle(const context_revoked& message) {
  has_given_up_ |= message.context == own_context::checkpoints;
  is_marking_ &= !has_given_up_;
  for (auto& [rank, from] : sources_) {
    held_ -= std::erase_if(from.line, [&](const held_back& each) {
      const bool is_void = !each.fetch && setup_.communicators.voids(each.message->label);
      if (is_void) host_.receives.dismiss(*each.message, outcome::revoked);
      return is_void;
    });
    has_given_up_ ? release_early(from) : advance(from);
  }
  settle();
}

void in_flight_log::object(const char* reason) {
  if (recording_ != nullptr && objection_ == nullptr) objection_ = reason;
}

void in_flight_log::settle() {
  if (step_ && (step_->step == checkpoint_step::cut ? markers_out_ : saving_) == 0) {
    const take_step done = *std::exchange(step_, std::nullopt);
    if (setup_.communicators.is_revoked(done.log->comm.context))
      object("the communicator has been revoked");
    if (done.step == checkpoint_step::seal) recording_ = nullptr;
    host_.owner.send(setup_.checkpoints.taken,
                     {done.log, done.step == checkpoint_step::seal ? objection_ : nullptr});
  }
  is_listening_ = held_ != 0 || (!has_given_up_ && (recording_ != nullptr || cut_heard_ > cut_));
  watch_arrivals(is_listening_);
  watch_starts(is_marking_);
  shown_held_.set(held_);
  // A checkpoint needs every rank. Without one, the others may never join it.
  if (has_lost_a_rank_ && !has_given_up_ && (is_listening_ || is_marking_))
    host_.owner.send(setup_.recovery.revoke, {own_context::checkpoints, nullptr});
}

} // namespace herald::actors
