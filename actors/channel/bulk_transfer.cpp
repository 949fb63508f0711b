#include "actors/channel/bulk_transfer.hpp"

namespace herald::actors {
namespace {

using transport::urgency;

enum memory_sort : std::uint8_t { private_memory, heap_memory, registered_memory };

memory_sort sort_of(const memory::remote_address& place) {
  if (place.has_keys()) return registered_memory;
  return memory::heap_token::is_one(place.address) ? heap_memory : private_memory;
}

/// A push goes in pieces of this size.
constexpr std::size_t push_piece_bytes = 4 << 20;

/// The piece that starts at `offset`, which is empty past the end.
std::span<std::byte> piece_at(const operation& sink, std::size_t offset) {
  const std::span<std::byte> rest =
      std::span(sink.data.base, sink.bytes_received()).subspan(offset);
  return rest.first(std::min(rest.size(), push_piece_bytes));
}

inflow inflow_of(const operation& sink) {
  return {sink.data, sink.bytes_received(), sink.moved};
}

} // namespace

void bulk_transfer::on_frame(link& from, const frame::header& header, frame::bytes payload) {
  const auto type = frame::type_of<frame::type>(header);
  if (type == frame::type::data) return on_data(from, payload, frame::number_of(header) != 0);
  if (type == frame::type::written)
    return on_written(from, frame::number_of(header), frame::value_of(header) != 0);
  on_answer(from, header, payload);
}

void bulk_transfer::on_copied(outgoing& frame) {
  link& with = channel_.to(frame.peer);
  if (frame.purpose == copy_kind::pull) {
    on_pulled(with, frame);
  } else if (frame.purpose == copy_kind::push) {
    on_pushed(with, frame);
  } else if (std::exchange(frame.failed, false)) {
    frame.owner->result = outcome::rejected;
  }
  channel_.recycle(frame);
}

void bulk_transfer::on_peer_lost(peer_id peer, const peer_failure& failure) {
  transfers* with = peers_.find(peer);
  if (with == nullptr) return;
  while (!with->sources.empty()) {
    if (operation* source = take_back(peer, with->sources.begin()->first))
      completions_.release(*source, failure);
  }
  for (; operation* sink = with->streaming.pop_front(); --awaited_)
    completions_.release(*sink, failure);
  for (auto& [number, each] : with->pushes) {
    each.access = each.next_access = {};
    --awaited_;
    completions_.release(*each.work, failure);
  }
  peers_.erase(peer);
}

// The source's side.

remote_buffer bulk_transfer::expose(link& to, operation& source) {
  channel_.traffic().count_sent(to.traffic, traffic_counters::style::rendezvous, source.data.size);
  registered& entry = peers_.obtain(to.peer).sources[source.number] = {&source, {}, true};
  ++awaited_;
  ++exposed_;
  const memory::remote_address place = place_of(to, entry);
  entry.is_readable = place.address != 0;
  return {source.data.size, place};
}

/// Where the sink could pull the data from, if it would. A remote key for that lasts until it has
/// answered. A client learns no address.
memory::remote_address bulk_transfer::place_of(const link& to, registered& source) const {
  const memory::buffer& data = source.work->data;
  if (!data.contiguous() || to.has(link::is_client)) return {};
  const memory::remote_address plain{reinterpret_cast<std::uint64_t>(data.base)};
  if (to.peer == setup_.self) return plain;
  const bool suits = setup_.path == large_path::pull ||
                     (setup_.path == large_path::automatic && data.size >= least_registered_bytes);
  memory::registrar* const adapters = channel_.registrar_for(to);
  if (adapters != nullptr && suits) {
    if (setup_.path == large_path::automatic && !adapters->pays_to_expose({data.base, data.size}))
      return {};
    if (setup_.path == large_path::automatic && data.size > 2 * push_piece_bytes &&
        adapters->is_slow_to_expose({data.base, data.size}))
      return plain; // So the sink asks for a push, where registering overlaps the transfer.
    source.access = adapters->expose_message({data.base, data.size});
    if (source.access) return source.access.place;
  }
  if (adapters == nullptr && to.carrier != nullptr && to.carrier->info.scope.empty()) return {};
  if (const std::uint64_t token = setup_.heap.token_for(data.base, data.size)) return {token};
  const bool is_pulled =
      setup_.path == large_path::pull || (setup_.path == large_path::automatic && setup_.crowded);
  return adapters != nullptr || is_pulled ? plain : memory::remote_address{};
}

void bulk_transfer::await_sink(operation& source) {
  peers_.obtain(source.peer).sources[source.number] = {&source};
  ++awaited_;
}

operation* bulk_transfer::take_back(peer_id peer, std::uint64_t number) {
  transfers* with = peers_.find(peer);
  if (with == nullptr) return nullptr;
  const auto found = with->sources.find(number);
  if (found == with->sources.end()) return nullptr;
  operation* const source = found->second.work;
  if (found->second.has_data) --exposed_;
  if (source != nullptr) --awaited_;
  with->sources.erase(found);
  return source;
}

bool bulk_transfer::abandon(operation& source) {
  if (take_back(source.peer, source.number) == nullptr) return false;
  peers_.find(source.peer)->sources[source.number] = {nullptr};
  return true;
}

bool bulk_transfer::is_readable(const operation& source) const {
  return awaits_sink(source) && peers_.find(source.peer)->sources.at(source.number).is_readable;
}

bool bulk_transfer::awaits_sink(const operation& source) const {
  const transfers* with = peers_.find(source.peer);
  return with != nullptr && with->sources.contains(source.number);
}

std::vector<operation*> bulk_transfer::sources() const {
  std::vector<operation*> all;
  peers_.for_each([&](const transfers& with) {
    for (const auto& [number, each] : with.sources) {
      if (each.work != nullptr) all.push_back(each.work);
    }
  });
  return all;
}

void bulk_transfer::on_answer(link& from, const frame::header& header, frame::bytes payload) {
  const auto type = frame::type_of<frame::type>(header);
  const std::uint64_t value = frame::value_of(header);
  const auto& sources = peers_.obtain(from.peer).sources;
  const auto found = sources.find(frame::number_of(header));
  if (found != sources.end() && found->second.work == nullptr) [[unlikely]] {
    take_back(from.peer, frame::number_of(header));
    return type == frame::type::clear_to_send ? channel_.break_off(from) : void();
  }
  const auto is = [&](outcome result) { return value == static_cast<std::uint64_t>(result); };
  if (found == sources.end() ||
      (type == frame::type::done
           ? !is(outcome::success) && !is(outcome::too_many_envelopes) && !is(outcome::revoked)
           : value > found->second.work->data.size))
    throw frame::violation("it answered a message that was not sent");
  memory::remote_address landing;
  if (type == frame::type::write_here) {
    landing = frame::fields_in<memory::remote_address>(payload);
    if (value == 0 || !landing.has_keys() ||
        (value > push_piece_bytes && !found->second.work->data.contiguous()))
      throw frame::violation("it asked for a write to nowhere");
  }
  operation& source = *take_back(from.peer, frame::number_of(header));
  if (type == frame::type::clear_to_send) return channel_.stream(from, source, value);
  if (type == frame::type::write_here) {
    const std::size_t start = (value - 1) / push_piece_bytes * push_piece_bytes;
    return channel_.copy(from, source, copy_kind::push, {start, value}, landing, header);
  }
  is(outcome::success) ? completions_.release(source)
                       : completions_.release(source, static_cast<outcome>(value));
}

/// The source waits again if more pieces follow, or if the write has failed. Then the sink asks for
/// a stream.
void bulk_transfer::on_pushed(link& to, outgoing& frame) {
  const bool written = !frame.failed;
  const bool is_over = written && frame::source_of(frame.header) == 0;
  frame.failed = !is_over && to.failure != nullptr;
  if (frame.failed) return;
  const std::uint64_t number = frame.owner->number;
  if (!is_over) {
    await_sink(*std::exchange(frame.owner, nullptr));
    peers_.find(to.peer)->sources.at(number).is_readable = written;
  }
  channel_.send_control(to, frame::make(frame::type::written, number, written ? 1 : 0),
                        is_over ? urgency::relaxed : urgency::urgent);
}

// The sink's side.

void bulk_transfer::fetch(link& from, operation& sink, const memory::remote_address& place) {
  sink.moved = 0;
  if (from.failure != nullptr) return completions_.release(sink, *from.failure);
  if (sink.bytes_received() == 0) {
    finish(from, sink.number);
    return completions_.release(sink);
  }
  if (!sink.data.contiguous()) return stream(from, sink);
  if (should_pull(from, place))
    return channel_.copy(from, sink, copy_kind::pull, {0, sink.bytes_received()}, place);
  if (!try_push(from, sink, place)) stream(from, sink);
}

void bulk_transfer::finish(link& from, std::uint64_t number, outcome result) {
  channel_.send_control(from,
                        frame::make(frame::type::done, number, static_cast<std::uint64_t>(result)),
                        urgency::relaxed);
}

bool bulk_transfer::should_pull(const link& from, const memory::remote_address& place) const {
  const transfers* with = peers_.find(from.peer);
  if (place.address == 0 || from.has(link::is_client) ||
      (with != nullptr && with->pull_refused[sort_of(place)]))
    return false;
  if (from.peer == setup_.self) return true;
  if (setup_.path != large_path::automatic) return setup_.path == large_path::pull;
  if (channel_.registrar_for(from) != nullptr) return place.has_keys();
  return sort_of(place) != private_memory || (setup_.crowded && exposed_ != 0);
}

/// A source whose data is scattered would have to copy it in any case, and one whose key was of no
/// use has no working adapter either.
bool bulk_transfer::try_push(link& from, operation& sink, const memory::remote_address& place) {
  const std::size_t bytes = sink.bytes_received();
  const bool suits = setup_.path == large_path::push
                         ? place.address != 0 || bytes <= push_piece_bytes
                         : setup_.path == large_path::automatic && place.address != 0 &&
                               !place.has_keys() && bytes >= least_registered_bytes;
  memory::registrar* adapters = channel_.registrar_for(from);
  if (!suits || adapters == nullptr || from.peer == setup_.self) return false;
  memory::remote_key access = adapters->expose(piece_at(sink, 0), memory::remote_access::write);
  if (!access) return false;
  ++awaited_;
  ask_for_piece(from,
                peers_.obtain(from.peer).pushes[sink.number] = {&sink, {}, std::move(access)});
  return true;
}

/// Asks for the piece that has been registered, and registers the next while that moves.
void bulk_transfer::ask_for_piece(link& from, push& under_way) {
  operation& sink = *under_way.work;
  sink.moved += piece_at(sink, sink.moved).size();
  const std::span<std::byte> next = piece_at(sink, sink.moved);
  channel_.send_control(
      from, frame::make(frame::type::write_here, sink.number, sink.moved, 0, next.empty() ? 0 : 1),
      urgency::urgent, frame::bytes_of(under_way.next_access.place));
  under_way.access = std::exchange(under_way.next_access, {});
  if (memory::registrar* adapters = channel_.registrar_for(from))
    under_way.next_access = adapters->expose(next, memory::remote_access::write);
}

void bulk_transfer::on_written(link& from, std::uint64_t number, bool completed) {
  std::map<std::uint64_t, push>& pushes = peers_.obtain(from.peer).pushes;
  const auto found = pushes.find(number);
  if (found == pushes.end()) throw frame::violation("it wrote data that was not asked for");
  if (completed && found->second.next_access) return ask_for_piece(from, found->second);
  operation& sink = *found->second.work;
  // An adapter may acknowledge a write before it is in memory, but gives up no key until it is.
  pushes.erase(found);
  --awaited_;
  const bool is_whole = std::exchange(sink.moved, 0) == sink.bytes_received() && completed;
  is_whole ? completions_.release(sink) : stream(from, sink);
}

void bulk_transfer::stream(link& from, operation& sink) {
  peers_.obtain(from.peer).streaming.push_back(sink);
  ++awaited_;
  channel_.send_control(from,
                        frame::make(frame::type::clear_to_send, sink.number, sink.bytes_received()),
                        urgency::urgent);
}

std::span<std::byte> bulk_transfer::room_for(peer_id from) const {
  const transfers* with = peers_.find(from);
  if (with == nullptr || with->streaming.empty()) return {};
  return inflow_of(*with->streaming.front()).room();
}

void bulk_transfer::on_data(link& from, frame::bytes part, bool is_broken_off) {
  chain<operation>& streaming = peers_.obtain(from.peer).streaming;
  if (streaming.empty()) throw frame::violation("it sent data that was not asked for");
  operation& sink = *streaming.front();
  inflow data = inflow_of(sink);
  data.append(part);
  sink.moved = data.received;
  if (!data.is_complete() && !is_broken_off) return;
  streaming.pop_front();
  --awaited_;
  if (!is_broken_off) return completions_.release(sink);
  on_broken_stream ? on_broken_stream(sink) : completions_.release(sink, outcome::cancelled);
}

/// Containers and hardened kernels refuse pulls. That only costs speed, so nothing is said.
void bulk_transfer::on_pulled(link& from, outgoing& frame) {
  if (!frame.failed) return finish(from, frame.owner->number);
  if (from.failure != nullptr) return;
  frame.failed = false;
  // An adapter may have other rails, and says at no cost if it has none.
  peers_.obtain(from.peer).pull_refused[sort_of(frame.far)] = !frame.far.has_keys();
  stream(from, *std::exchange(frame.owner, nullptr));
}

} // namespace herald::actors
