#include "actors/request_handler/fetcher.hpp"

#include "memory/far_copy.hpp"

namespace herald::actors {
namespace {

using transport::urgency;

/// A message this large would only push other data out of the caches, and writing it past them
/// saves reading each line before it is overwritten.
constexpr std::size_t past_cache_bytes = 4 << 20;

} // namespace

void fill(operation& receive, std::span<const std::byte> part) {
  const std::size_t offset = std::exchange(receive.moved, receive.moved + part.size());
  if (offset >= receive.data.size) return;
  if (part.data() == receive.data.base + offset) return; // The transport has read it into place.
  const std::size_t bytes = std::min(part.size(), receive.data.size - offset);
  if (receive.size >= past_cache_bytes && receive.data.contiguous()) [[unlikely]] {
    return memory::copy_past_cache(receive.data.base + offset, part.data(), bytes);
  }
  receive.data.write(offset, part.data(), bytes);
}

void fetcher::start(operation& receive, std::uint64_t address) {
  if (const peer_failure* failure = out_.failure_of(receive.peer))
    return out_.release(receive, *failure);
  if (receive.bytes_received() == 0) return finish(receive);
  if (address == 0 || !should_pull(receive, address)) return stream(receive);
  ++pulls_;
  out_.pull(receive, address);
}

bool fetcher::should_pull(const operation& receive, std::uint64_t address) const {
  const bool from_heap = memory::heap_token::is_one(address);
  const source* from = sources_.find(receive.peer);
  if (!receive.data.contiguous() || (from != nullptr && from->pull_refused[from_heap]))
    return false;
  if (receive.peer == self_) return true;
  if (path_ != large_path::automatic) return path_ == large_path::pull;
  return from_heap || (crowded_ && sends_.has_offers_out());
}

void fetcher::stream(operation& receive) {
  sources_.obtain(receive.peer).streaming.push_back(receive);
  ++streams_;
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
  --streams_;
  out_.release(receive);
}

void fetcher::on_pulled(outgoing& frame) {
  operation& receive = *std::exchange(frame.owner, nullptr);
  --pulls_;
  if (std::exchange(frame.failed, false)) {
    // Containers and hardened kernels refuse pulls. That only costs speed, so nothing is said.
    if (out_.failure_of(receive.peer) == nullptr)
      sources_.obtain(receive.peer).pull_refused[memory::heap_token::is_one(frame.fields[0])] =
          true;
    start(receive, 0);
  } else {
    finish(receive);
  }
  out_.recycle(frame);
}

void fetcher::on_peer_lost(peer_id peer, const peer_failure& failure) {
  if (source* from = sources_.find(peer)) {
    for (; operation* receive = from->streaming.pop_front(); --streams_)
      out_.release(*receive, failure);
  }
  sources_.erase(peer);
}

} // namespace herald::actors
