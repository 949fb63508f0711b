#include "actors/request_handler/fetcher.hpp"

#include "memory/far_copy.hpp"

namespace herald::actors {
namespace {

using transport::urgency;

enum memory_sort : std::uint8_t { private_memory, heap_memory, granted_memory };

memory_sort sort_of(const memory::far_place& place) {
  if (place.has_keys()) return granted_memory;
  return memory::heap_token::is_one(place.address) ? heap_memory : private_memory;
}

} // namespace

void fill(operation& receive, std::span<const std::byte> part) {
  const std::size_t offset = std::exchange(receive.moved, receive.moved + part.size());
  if (offset >= receive.data.size) return;
  if (part.data() == receive.data.base + offset) return; // The transport has read it into place.
  const std::size_t bytes = std::min(part.size(), receive.data.size - offset);
  if (receive.size >= memory::past_cache_bytes && bytes != 0 && receive.data.contiguous())
      [[unlikely]] {
    return memory::copy_past_cache(receive.data.base + offset, part.data(), bytes);
  }
  receive.data.write(offset, part.data(), bytes);
}

void fetcher::start(operation& receive, const memory::far_place& place) {
  if (const peer_failure* failure = out_.failure_of(receive.peer))
    return out_.release(receive, *failure);
  if (receive.bytes_received() == 0) return finish(receive);
  if (!receive.data.contiguous()) return stream(receive);
  if (should_pull(receive, place))
    return out_.copy(receive, copy_kind::pull, receive.bytes_received(), place);
  if (!try_push(receive, place)) stream(receive);
}

bool fetcher::should_pull(const operation& receive, const memory::far_place& place) const {
  const source* from = sources_.find(receive.peer);
  if (place.address == 0 || (from != nullptr && from->pull_refused[sort_of(place)])) return false;
  if (receive.peer == self_) return true;
  if (path_ != large_path::automatic) return path_ == large_path::pull;
  if (out_.has_adapter_for(receive.peer)) return place.has_keys();
  return sort_of(place) != private_memory || (crowded_ && sends_.has_offers_out());
}

/// A sender whose payload is scattered would have to copy it in any case, and one whose grant was
/// of no use has no working adapter either.
bool fetcher::try_push(operation& receive, const memory::far_place& place) {
  const bool suits = path_ == large_path::automatic && place.address != 0 && !place.has_keys() &&
                     receive.bytes_received() >= least_granted_bytes;
  if (receive.peer == self_ || (path_ != large_path::push && !suits)) return false;
  memory::grant access = out_.expose(receive.peer, {receive.data.base, receive.bytes_received()},
                                     memory::far_rights::write);
  if (!access) return false;
  const memory::far_place here = access.place;
  sources_.obtain(receive.peer)
      .landings.emplace(receive.number, landing{&receive, std::move(access)});
  ++awaited_;
  out_.send_control(
      receive.peer,
      wire::control_header(wire::kind::push, receive.number, receive.bytes_received()),
      urgency::urgent, wire::bytes_of(here));
  return true;
}

void fetcher::on_written(peer_id from, std::uint64_t number, bool completed) {
  std::map<std::uint64_t, landing>& landings = sources_.obtain(from).landings;
  const auto found = landings.find(number);
  if (found == landings.end()) throw wire::violation("it wrote data that was not asked for");
  operation& receive = *found->second.receive;
  // An adapter may acknowledge a write before it is in memory, but ends no grant until it is.
  landings.erase(found);
  --awaited_;
  completed ? out_.release(receive) : stream(receive);
}

void fetcher::stream(operation& receive) {
  sources_.obtain(receive.peer).streaming.push_back(receive);
  ++awaited_;
  out_.send_control(
      receive.peer,
      wire::control_header(wire::kind::clear, receive.number, receive.bytes_received()),
      urgency::urgent);
}

void fetcher::finish(operation& receive) {
  out_.send_control(receive.peer, wire::control_header(wire::kind::fetched, receive.number, 0),
                    urgency::relaxed);
  out_.release(receive);
}

void fetcher::on_data(peer_id from, std::span<const std::byte> part) {
  chain<operation>& streaming = sources_.obtain(from).streaming;
  if (streaming.empty()) throw wire::violation("it sent data that was not asked for");
  operation& receive = *streaming.front();
  fill(receive, part);
  if (receive.moved < receive.bytes_received()) return;
  streaming.pop_front();
  --awaited_;
  out_.release(receive);
}

void fetcher::on_pulled(outgoing& frame) {
  operation& receive = *std::exchange(frame.owner, nullptr);
  if (std::exchange(frame.failed, false)) {
    // Containers and hardened kernels refuse pulls. That only costs speed, so nothing is said.
    if (const peer_failure* failure = out_.failure_of(receive.peer)) {
      out_.release(receive, *failure);
    } else {
      // An adapter may have other rails, and says at no cost if it has none.
      sources_.obtain(receive.peer).pull_refused[sort_of(frame.far)] = !frame.far.has_keys();
      stream(receive);
    }
  } else {
    finish(receive);
  }
  out_.recycle(frame);
}

void fetcher::on_peer_lost(peer_id peer, const peer_failure& failure) {
  if (source* from = sources_.find(peer)) {
    for (; operation* receive = from->streaming.pop_front(); --awaited_)
      out_.release(*receive, failure);
    for (auto& [number, each] : from->landings) {
      each.access = {};
      --awaited_;
      out_.release(*each.receive, failure);
    }
  }
  sources_.erase(peer);
}

} // namespace herald::actors
