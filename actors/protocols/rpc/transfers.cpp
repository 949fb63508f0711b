#include "actors/protocols/rpc/transfers.hpp"

#include <new>

namespace herald::actors::rpc {
namespace {

/// A sender hears this often that a long transfer is being read, and so that it is no stall.
constexpr std::size_t bytes_per_progress_frame = 256 << 10;

memory::buffer buffer_of(frame::bytes bytes) {
  return memory::buffer::of(bytes.data(), bytes.size());
}

frame::bytes join(std::vector<std::byte>& room, frame::bytes first, frame::bytes second) {
  if (second.empty()) return first;
  if (room.size() < first.size() + second.size()) room.resize(first.size() + second.size());
  std::ranges::copy(second, std::ranges::copy(first, room.begin()).out);
  return std::span(room).first(first.size() + second.size());
}

} // namespace

transfers::transfers(const setup& parts)
    : parts_(parts),
      inline_limit_bytes_(std::min(parts.eager_limit_bytes, wire::max_inline_bytes)),
      arguments_(&peer::argument_share, parts.client_budget_bytes, parts.service_budget_bytes) {}

// Sending.

/// Nothing goes to an outsider before it has answered. So a call whose connection cannot be made is
/// known not to have run.
transfers::way transfers::pay(call& sender, std::size_t data_bytes, std::size_t trailer_bytes) {
  peer& to = *sender.remote;
  const bool is_small = data_bytes <= inline_limit_bytes_;
  const std::int64_t cost = is_small ? wire::cost_of(data_bytes + trailer_bytes) : 1;
  const bool is_next = to.awaiting_credit.empty() || to.awaiting_credit.front() == &sender;
  if (is_next && (to.has_answered || !to.is_outsider())) [[likely]] {
    const bool is_paid = is_small && flow_control::try_pay(*to.with, cost);
    if (is_paid || !is_small || to.with->for_credit == link::asking::denied) {
      stop_waiting(sender);
      return is_paid ? way::in_frames : way::announced;
    }
  }
  if (to.with->for_credit == link::asking::no) traffic_counters::count_stall(to.with->traffic);
  parts_.credit.ask(*to.with, cost);
  if (!std::exchange(sender.awaits_credit, true)) to.awaiting_credit.push_back(sender);
  return way::not_yet;
}

void transfers::stop_waiting(call& sender) {
  if (std::exchange(sender.awaits_credit, false)) sender.remote->awaiting_credit.erase(sender);
}

bool transfers::start_sending(peer& to, const wire::label& label, way how, frame::bytes data,
                              frame::bytes trailer) {
  transfer& next = spare();
  operation& work = next.work;
  work.peer = to.id;
  return notifier::ends_within(work, [&] {
    if (how != way::announced) [[likely]] {
      work.data = buffer_of(join(next.joined, data, trailer));
      return parts_.frames.send(
          *to.with, label.header(wire::type::message, work.data.size), work.data,
          how == way::with_next ? transport::urgency::more_follow : transport::urgency::relaxed,
          &work);
    }
    work.data = buffer_of(data);
    work.number = to.transfers_announced++;
    to.progress_frames_due += data.size() / bytes_per_progress_frame + 1;
    const wire::announcement fields{parts_.bulk.expose(*to.with, work), work.number};
    const frame::bytes all = join(next.joined, std::as_bytes(std::span(&fields, 1)), trailer);
    parts_.frames.send(*to.with, label.header(wire::type::announcement, all.size()), buffer_of(all),
                       transport::urgency::urgent);
  });
}

transfers::transfer& transfers::spare() {
  if (spare_.empty()) [[unlikely]] {
    transfer& made = spare_.emplace_back();
    made.place = spare_.begin();
    made.work.reply_to = &parts_.done;
    made.work.reply_context = &made;
  }
  return spare_.front();
}

void transfers::keep_spare(peer& other, on_end_function on_end) {
  transfer& kept = spare_.front();
  kept.other = other.shared_from_this();
  kept.on_end = std::move(on_end);
  if (kept.work.data.base != kept.joined.data()) kept.joined = std::vector<std::byte>();
  under_way_.splice(under_way_.end(), spare_);
}

void transfers::on_done(const operation& work) {
  const transfer& ended = *static_cast<transfer*>(work.reply_context);
  ++ended.other->progress;
  ended.on_end(work.failure);
  under_way_.erase(ended.place);
}

// Receiving.

bool transfers::receive(peer& from, const frame::header& header, frame::bytes payload) {
  const std::size_t bytes = frame::size_of(header);
  const wire::label label = wire::label::of(header);
  const std::size_t trailer = label.trailer_bytes();
  const bool is_announced = frame::type_of<wire::type>(header) == wire::type::announcement;
  if (trailer > wire::max_trailer_bytes || bytes < trailer ||
      (is_announced ? bytes - trailer != sizeof(wire::announcement)
                    : bytes - trailer > wire::max_inline_bytes))
    throw frame::violation("it sent a malformed call");
  if (!is_announced && label.what != wire::kind::reply && from.is_outsider() &&
      from.with->debt.credit < wire::cost_of(bytes))
    throw frame::violation("it sent more than its credit");
  from.partial = std::make_unique_for_overwrite<std::byte[]>(bytes);
  from.partial_header = header;
  return channel::receive(*from.with, {from.partial.get(), bytes}, bytes, payload);
}

frame::bytes transfers::take(peer& from, const wire::label& label, incoming_message& message) {
  const frame::bytes all(from.partial.get(), frame::size_of(from.partial_header));
  if (frame::type_of<wire::type>(from.partial_header) == wire::type::message) [[likely]] {
    message.data = std::move(from.partial);
    message.size = all.size() - label.trailer_bytes();
    if (label.what != wire::kind::reply) {
      message.credit_cost = wire::cost_of(all.size());
      flow_control::hold(*from.with, message.credit_cost);
      parts_.credit.charge(*from.with, message.credit_cost);
    }
  } else {
    latest_announcement_ = std::move(from.partial);
    message.waiting = std::make_unique<wire::announcement>();
    std::memcpy(message.waiting.get(), all.data(), sizeof(wire::announcement));
    message.size = bulk_transfer::read_request(*from.with, all.first(sizeof(remote_buffer))).size;
    const std::size_t unbudgeted = message.size <= wire::max_ordered_bytes ? message.size : 0;
    message.header_bytes = static_cast<std::size_t>(wire::cost_of(all.size() + unbudgeted));
    from.header_bytes += message.header_bytes;
  }
  return all.last(label.trailer_bytes());
}

void transfers::release_credit(peer& from, incoming_message& message) {
  const std::int64_t cost = std::exchange(message.credit_cost, 0);
  parts_.credit.release(cost);
  if (from.with != nullptr) parts_.credit.let_go(*from.with, cost);
}

void transfers::release_announced(peer& from, incoming_message& message) {
  const std::size_t header_bytes = std::exchange(message.header_bytes, 0);
  fetch* const wanted = std::exchange(message.fetching, nullptr);
  if (wanted != nullptr && wanted->has_started) {
    wanted->target = nullptr;
    wanted->header_bytes = header_bytes;
    return;
  }
  from.header_bytes -= header_bytes;
  if (message.waiting && from.with != nullptr)
    parts_.bulk.finish(*from.with, message.waiting->number);
  if (wanted != nullptr) {
    const fetch::purpose what = wanted->what;
    from.unstarted[what].erase(wanted->place);
    start_fetches(from, what);
  }
  if (message.argument_bytes != 0)
    give_back_arguments(from, std::exchange(message.argument_bytes, 0));
  hang_up_if_unused(from);
}

void transfers::give_back_arguments(peer& from, std::size_t bytes) {
  for (const std::shared_ptr<peer>& each : arguments_.give_back(from, bytes))
    start_fetches(*each, fetch::arguments);
}

void transfers::fetch_data(peer& from, incoming_message& message, fetch::purpose what,
                           std::function<void(bool)> on_end) {
  std::list<fetch>& line = from.unstarted[what];
  line.push_back({&message, *message.waiting, what, std::move(on_end)});
  message.fetching = &line.back();
  message.fetching->place = std::prev(line.end());
  start_fetches(from, what);
}

void transfers::start_fetches(peer& from, fetch::purpose what) {
  for (std::list<fetch>& line = from.unstarted[what]; !line.empty() && from.with != nullptr;) {
    const std::size_t bytes = line.front().source.data.size;
    if (what == fetch::arguments) {
      if (!arguments_.ask(from, bytes)) return;
      arguments_.take(from, bytes);
    } else {
      const std::size_t limit = arguments_.each_bytes();
      if (from.requested_bytes != 0 && (bytes > limit || from.requested_bytes > limit - bytes))
        return;
      from.requested_bytes += bytes;
    }
    from.fetching.splice(from.fetching.end(), line, line.begin());
    start(from, from.fetching.back());
  }
}

/// Even one that ends at once is told of by mail, so that no owner is called back within a call of
/// its own. With no memory, it takes none of the data.
void transfers::start(peer& from, fetch& wanted) {
  wanted.has_started = true;
  transfer& next = spare();
  const std::size_t bytes = wanted.source.data.size;
  next.room.reset(new (std::nothrow) std::byte[bytes]);
  std::byte* const into = next.room.get();
  operation& work = next.work;
  work.begin();
  work.peer = from.id;
  work.number = wanted.source.number;
  work.size = bytes;
  work.data = {into, into != nullptr ? bytes : 0};
  keep_spare(from, [this, &next, &wanted](const peer_failure* failure) {
    if (next.work.result != outcome::success && failure == nullptr && next.other->with != nullptr)
      parts_.frames.hang_up_on({outcome::peer_failed, next.other->id, "it broke off a message"});
    end_fetch(*next.other, wanted, std::move(next.room), next.work.result == outcome::success);
  });
  parts_.bulk.fetch(*from.with, work, wanted.source.data.place);
}

void transfers::end_fetch(peer& from, fetch& wanted, std::unique_ptr<std::byte[]> room,
                          bool has_come) {
  const fetch ended = std::move(wanted);
  from.fetching.erase(ended.place);
  const std::size_t bytes = ended.source.data.size;
  const bool is_kept = ended.target != nullptr && has_come && room;
  if (ended.target != nullptr) {
    ended.target->fetching = nullptr;
    ended.target->waiting.reset();
  }
  if (is_kept) ended.target->data = std::move(room);
  if (ended.what == fetch::requested) {
    from.requested_bytes -= bytes;
    start_fetches(from, fetch::requested);
  } else if (is_kept) {
    ended.target->argument_bytes = bytes;
  } else {
    give_back_arguments(from, bytes);
  }
  if (ended.target != nullptr) return ended.on_end(is_kept);
  from.header_bytes -= ended.header_bytes;
  hang_up_if_unused(from);
}

/// Those that have started end with their transfers.
void transfers::on_peer_lost(peer& lost) {
  for (std::list<fetch>& line : lost.unstarted) {
    while (!line.empty()) {
      const fetch ended = std::move(line.front());
      line.pop_front();
      ended.target->fetching = nullptr;
      ended.target->waiting.reset();
      ended.on_end(false);
    }
  }
}

/// Announced items may still be read from it.
void transfers::hang_up_if_unused(const peer& service) const {
  if (service.is_retired && service.with != nullptr && service.outgoing.empty() &&
      service.header_bytes == 0)
    parts_.frames.hang_up_on({outcome::peer_closed, service.id, "it is no longer needed"});
}

void transfers::note_data(peer& from, std::size_t bytes) const {
  from.unreported_bytes += bytes;
  if (from.unreported_bytes < bytes_per_progress_frame) return;
  from.unreported_bytes = 0;
  ++from.progress;
  if (from.is_outsider() && !from.is_client()) tell(from, frame::make(wire::type::progress, 0, 0));
}

} // namespace herald::actors::rpc
