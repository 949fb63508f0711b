#include "actors/request_handler/recorder.hpp"

#include <new>

namespace herald::actors {
namespace {

constexpr envelope wave_notice{own_context::wave_notices, 0, 0};

constexpr std::string_view strayed =
    "a message was in flight on another communicator, and only those on this one are saved";
constexpr std::string_view no_room = "there was no memory for the messages in flight";
constexpr std::string_view crossed =
    "a collective, a partitioned transfer or a call crossed the cut";

bool is_watched(const envelope& label) {
  const channel way = channel_of(label.context);
  const bool is_own =
      label.context >= own_context::waves && label.context < fixed_contexts * channel_count;
  return way > channel::messages && way <= channel::partitions && !is_own;
}

bool concerns_cut(const envelope& label) {
  return channel_of(label.context) == channel::messages || is_watched(label);
}

} // namespace

recorder::recorder(actor& owner, const revocation_list& revoked, const directory& actors,
                   outlet& out, sender& sends, receiver& receives, peer_id self,
                   std::size_t job_size, std::size_t budget_bytes)
    : revoked_(revoked),
      actors_(actors),
      out_(out),
      sends_(sends),
      receives_(receives),
      self_(self.index),
      size_(job_size),
      budget_bytes_(budget_bytes),
      saved_(owner.add_counter({"saved_messages", "Messages in flight that checkpoints caught."})),
      shown_detained_(
          owner.add_counter({"held_back_messages",
                             "Messages that wait for this rank to start a checkpoint, or "
                             "for one to save them.",
                             memory::metric_kind::level})) {}

void recorder::start(operation& step) {
  if (step.kind == action::cut || step.kind == action::seal) {
    step_ = &step;
    if (step.kind == action::cut) cut(step);
    return settle();
  }
  if (step.kind == action::replay) {
    const communicator& team = step.log->team;
    for (const saved_message& each : step.log->messages) {
      receives_.announce({team.context, each.bits, each.source}, each.payload,
                         team.members.peer(each.source));
    }
  } else {
    is_marking_ = false;
    marked_.clear();
  }
  out_.release(step);
}

// As a sender.

void recorder::cut(operation& step) {
  recording_ = step.log;
  room_bytes_ = budget_bytes_;
  ++wave_;
  receives_.retract(wave_notice);
  if (has_given_up_) return;
  check_for_loose_ends();
  const auto is_in_flight = [&](const held_message& each) {
    return channel_of(each.label.context) == channel::messages && is_rank(each.peer);
  };
  // Those that are held back are the latest from their senders.
  std::map<std::uint32_t, std::deque<detainee>> early;
  for (auto& [rank, from] : sources_) early[rank].swap(from.line);
  for (held_message* each : receives_.detain_if(is_in_flight)) save(*each);
  for (auto& [rank, from] : sources_) {
    from.line.insert(from.line.end(), early[rank].begin(), early[rank].end());
    release_early(from);
  }
  is_marking_ = true;
  for (std::uint32_t rank = 0; rank < size_; ++rank) {
    if (std::has_single_bit((rank + size_ - self_) % size_) || sends_.has_sent_to({rank, 0}))
      mark(rank);
  }
}

void recorder::check_for_loose_ends() {
  std::size_t in_line = 0;
  for (const auto& [rank, from] : sources_) {
    for (const detainee& each : from.line)
      in_line += each.message->label.context == recording_->team.context ? 1 : 0;
  }
  if (receives_.loose_ends_on(recording_->team.context) != in_line)
    object("a receive was pending on the communicator");

  // Each watched message that waits must be an early one, and each early one must still wait.
  std::size_t waiting = 0;
  receives_.unexpected().visit_ends(~std::size_t{0}, [&](const held_message& each) {
    if (!is_rank(each.peer) || !is_watched(each.label)) return;
    const source& from = sources_[each.peer.index];
    if (from.wave < wave_ || each.number < from.marker_number) object(crossed);
    ++waiting;
  });
  if (std::exchange(early_watched_, 0) != waiting) object(crossed);
}

void recorder::before_send(const operation& send) {
  if (is_rank(send.peer) && concerns_cut(send.match.wanted)) mark(send.peer.index);
}

/// Its sender's state may count it as sent, and its receiver would never save it.
void recorder::before_cancelling_send() {
  object("a send was cancelled during the wave");
}

void recorder::mark(std::uint32_t rank) {
  if (!marked_.insert(rank).second) return;
  operation& marker = *new_operation(action::send_synchronous);
  marker.peer = {rank, 0};
  marker.match = {{own_context::markers, wave_, static_cast<std::int32_t>(self_)}, 0};
  ++markers_out_;
  sends_.start(marker);
}

std::shared_ptr<operation> recorder::new_operation(action kind) {
  auto work = std::make_shared<operation>();
  work->kind = kind;
  work->reply_to = &actors_.requests.step_done;
  work->begin();
  under_way_.emplace(work.get(), work);
  return work;
}

// As a receiver.

bool recorder::intercepts(peer_id from, const envelope& label) const {
  return is_rank(from) &&
         (label.context == own_context::markers || (is_listening_ && concerns_cut(label)));
}

void recorder::on_message(held_message& message) {
  source& from = sources_[message.peer.index];
  if (message.label.context == own_context::markers) {
    on_marker(message);
  } else if (is_watched(message.label)) {
    if (from.wave < wave_) object(crossed);
    early_watched_ += from.wave > wave_ ? 1 : 0;
    receives_.admit(message);
  } else if (recording_ != nullptr && from.wave < wave_ && !has_given_up_) {
    save(message);
  } else {
    from.line.push_back({&message, from.wave > wave_ && !has_given_up_});
    ++detained_;
  }
  advance(from);
  settle();
}

void recorder::on_marker(held_message& marker) {
  source& from = sources_[marker.peer.index];
  const std::uint64_t wave = from.wave = marker.label.bits;
  from.marker_number = marker.number;
  receives_.dismiss(marker, wire::kind::fetched);
  if (wave <= std::max(wave_heard_, wave_)) return;
  wave_heard_ = wave;
  receives_.announce(wave_notice, {});
}

/// The copy takes the original's place, so a message is never lost for want of memory to save it.
void recorder::save(held_message& message) {
  std::deque<detainee>& line = sources_[message.peer.index].line;
  detainee& entry = line.emplace_back(detainee{&message});
  ++detained_;
  if (message.label.context != recording_->team.context) object(strayed);
  if (message.size > room_bytes_) object("more was in flight than HERALD_CHECKPOINT_BUDGET allows");
  if (!recording_->objection.empty()) return;
  room_bytes_ -= message.size;
  try {
    entry.message = &receives_.blank_for(message);
  } catch (const std::bad_alloc&) {
    return object(no_room);
  }
  entry.fetch = new_operation(action::receive_claimed);
  entry.fetch->claimed = &message;
  entry.fetch->data = {entry.message->payload(), entry.message->size};
  ++saving_;
  receives_.start(*entry.fetch);
}

void recorder::advance(source& from) {
  for (; !from.line.empty(); from.line.pop_front(), --detained_) {
    const auto& [message, is_early, fetch] = from.line.front();
    if (is_early || (fetch && fetch->holds != 0)) return;
    if (fetch) note(*fetch, *message);
    if (fetch && fetch->result != outcome::success) {
      receives_.dismiss(*message, std::nullopt); // Its sender has gone.
    } else {
      receives_.admit(*message);
    }
  }
}

void recorder::note(const operation& fetch, held_message& message) {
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

void recorder::release_early(source& from) {
  for (detainee& each : from.line) each.is_early = false;
  advance(from);
}

bool recorder::withdraw(peer_id from, std::uint64_t number) {
  const auto found = sources_.find(from.index);
  if (found == sources_.end()) return false;
  std::deque<detainee>& line = found->second.line;
  const auto chosen = std::ranges::find_if(
      line, [&](const detainee& each) { return !each.fetch && each.message->number == number; });
  if (chosen == line.end()) return false;
  receives_.dismiss(*chosen->message, std::nullopt);
  line.erase(chosen);
  --detained_;
  settle();
  return true;
}

// Ends.

void recorder::on_done(const operation& work) {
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
void recorder::on_peer_lost(const peer_failure& failure) {
  if (!is_rank(failure.peer)) return;
  has_lost_a_rank_ |= failure.kind != outcome::peer_closed;
  if (const auto found = sources_.find(failure.peer.index); found != sources_.end())
    release_early(found->second);
  settle();
}

/// Their senders may be waiting for them, and this rank may be about to wait for those senders.
void recorder::on_revocation() {
  for (auto& [rank, from] : sources_) {
    detained_ -= std::erase_if(from.line, [&](const detainee& each) {
      const bool is_void = !each.fetch && revoked_.voids(each.message->label);
      if (is_void) receives_.dismiss(*each.message, wire::kind::voided);
      return is_void;
    });
    advance(from);
  }
  settle();
}

void recorder::give_up() {
  has_given_up_ = true;
  is_marking_ = false;
  for (auto& [rank, from] : sources_) release_early(from);
  settle();
}

void recorder::object(std::string_view reason) {
  if (recording_ != nullptr && recording_->objection.empty()) recording_->objection = reason;
}

void recorder::settle() {
  if (step_ != nullptr && (step_->kind == action::cut ? markers_out_ : saving_) == 0) {
    if (revoked_.contains(recording_->team.context)) object("the communicator has been revoked");
    if (step_->kind == action::seal) recording_ = nullptr;
    out_.release(*std::exchange(step_, nullptr));
  }
  is_listening_ =
      detained_ != 0 || (!has_given_up_ && (recording_ != nullptr || wave_heard_ > wave_));
  shown_detained_.set(detained_);
}

} // namespace herald::actors
