#include "transport/shm/shm_transport.hpp"

#include <poll.h>
#include <sys/uio.h>

#include "memory/shared/shared_heap.hpp"
#include "transport/shm/link_set.hpp"

namespace herald::transport::shm {
namespace {

/// The most frames that one poll takes from one ring.
constexpr unsigned max_batch = max_burst_frames;

/// A reader that keeps up with a stream takes each line from the writer just as that needs it, and
/// slows it down. So after a burst of some frames it leaves the ring alone for a few more.
constexpr unsigned least_streaming_frames = 3;
constexpr std::chrono::nanoseconds rest_after_burst(300);

/// A message above this size asks for the wide arena.
constexpr std::size_t narrow_message_bytes = 8 << 10;

/// A process number means the peer only while that lives and has not called `exec`, either of which
/// shows on its socket or its process descriptor. So a copy counts only if both are quiet after it.
bool read_across(const link& from, std::uint64_t address, std::span<std::byte> into) {
  const pid_t owner = from.out->socket.process();
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  if (owner == 0 || ::process_vm_readv(owner, &local, 1, &remote, 1, 0) != std::ssize(into))
    return false;
  std::array ends{pollfd{from.out->socket.fd(), POLLRDHUP, 0},
                  pollfd{from.process.get(), POLLIN, 0}};
  return memory::uninterrupted([&] { return ::poll(ends.data(), ends.size(), 0); }) == 0;
}

class shm_transport final : public transport {
public:
  shm_transport(const options& settings, peer_id self)
      : links_(self, settings), cross_memory_(settings.cross_memory) {}

  const std::string& address() const { return links_.address(); }

  void open(host& owner) override {
    host_ = &owner;
    links_.open(owner);
  }

  void connect(peer_id peer, std::string_view address) override { links_.connect(peer, address); }
  void disconnect(peer_id peer) override { links_.disconnect(peer); }
  void on_readable(int fd) override { links_.on_readable(fd); }

  [[gnu::flatten]] post_result post(peer_id peer, const frame_header& header,
                                    const memory::buffer& payload, std::size_t offset,
                                    urgency level) override {
    link* to = links_.to(peer);
    if (to == nullptr) [[unlikely]]
      return {};
    ring_writer& writer = to->out->end;
    if (!writer.fits_known_room(payload)) [[unlikely]]
      return post_part(*to, header, payload, offset, level);
    writer.write_whole(header, payload, level);
    announce(*to, level);
    return {true, payload.size};
  }

  bool read(peer_id peer, std::uint64_t address, std::span<std::byte> into,
            std::size_t whole_bytes) override {
    link* from = links_.to(peer);
    if (from == nullptr) return false;
    const bool copied = memory::heap_token::is_one(address)
                            ? from->heap && from->heap->read(address, into, whole_bytes)
                            : cross_memory_ && read_across(*from, address, into);
    // A runtime that has stopped has given its buffers back to its program.
    return copied && !from->closed_in_order();
  }

  std::size_t poll() override {
    std::size_t frames = 0;
    for (link* from : links_.readers()) frames += poll(*from);
    if (links_.has_endings()) [[unlikely]]
      frames += links_.report_endings();
    return frames;
  }

  void wake_peers(bool for_room) override {
    for (link* to : links_.writers()) {
      const bool room = for_room && std::exchange(to->owes_room, false);
      const bool answer =
          std::exchange(to->owes_answer, false) && !to->out->end.has_read(to->urgent_until);
      if (room || answer) to->out->socket.ring();
    }
  }

  void arm(audience waiting) override {
    armed_ = waiting != audience::nobody;
    for (link* from : links_.readers()) {
      if (waiting == audience::loops && !std::exchange(from->knows_our_bell, true))
        from->in->socket.share_loop_bell(host_->loop_bell());
      from->in->end.sleep(waiting);
    }
    for (link* to : links_.writers()) {
      if (to->blocked) to->out->end.sleep(armed_);
    }
    if (armed_) memory::fence();
  }

private:
  [[gnu::noinline]] post_result post_part(link& to, const frame_header& header,
                                          const memory::buffer& payload, std::size_t offset,
                                          urgency level) {
    if (payload.size > narrow_message_bytes && offset == 0) links_.widen(*to.out);
    const post_result result = to.out->end.write(header, payload, offset, level);
    if (result.done) {
      announce(to, level);
    } else if (!std::exchange(to.blocked, true)) {
      to.owes_room = true;
      if (armed_) host_->request_poll(); // To arm this link too.
    }
    return result;
  }

  /// Follows each frame that has been written.
  static void announce(link& to, urgency level) {
    to.blocked = to.owes_room = false;
    if (level == urgency::urgent) {
      to.urgent_until = to.out->end.frames_written();
      to.owes_answer = true;
    }
    if (const audience waiting = to.out->end.whom_to_wake(); waiting != audience::nobody)
        [[unlikely]]
      wake(to, waiting);
  }

  /// Looking at the cell after a frame costs a cache miss, which a lone message should not wait
  /// for. So a poll takes one frame from a ring that was quiet, and the next poll takes a batch.
  std::size_t poll(link& from) {
    ring_reader& reader = from.in->end;
    const auto deliver = [&](const frame_header& header, std::span<const std::byte> payload) {
      return host_->deliver(from.peer, header, payload);
    };
    if (from.is_resting && still_rests(from)) [[unlikely]]
      return 0;
    unsigned frames = 0;
    while (frames < from.batch && !from.is_resting && reader.has_frame()) {
      if (from.batch == 1 && from.out) from.out->end.expect_write(); // A reply often follows.
      const unsigned burst = from.batch == 1 ? 0 : read_burst(from, from.batch - frames);
      if (burst == 0 && !reader.read(deliver)) break;
      frames += std::max(burst, 1U);
      if (reader.return_room()) [[unlikely]]
        from.in->socket.ring();
    }
    if (from.due != 0) [[unlikely]] {
      from.due = reader.has_frame() ? from.due - std::min(from.due, frames) : 0;
      if (from.due != 0 && frames != 0) host_->request_poll();
    }
    if (frames == 0 && from.out) from.out->end.prepare_some();
    from.batch = frames == from.batch || from.is_resting ? max_batch : 1;
    return frames;
  }

  [[gnu::noinline]] unsigned read_burst(link& from, unsigned limit) {
    const unsigned frames = from.in->end.read_burst(limit, [&](std::span<const frame_view> burst) {
      return host_->deliver_burst(from.peer, burst);
    });
    if (frames >= least_streaming_frames && frames < limit && may_rest(from)) {
      from.is_resting = true;
      from.rests_until = clock::now() + rest_after_burst;
    }
    return frames;
  }

  /// Otherwise this poll may be the last.
  bool may_rest(const link& from) const { return !armed_ && from.due == 0; }

  [[gnu::noinline]] bool still_rests(link& from) const {
    return from.is_resting = may_rest(from) && clock::now() < from.rests_until;
  }

  /// The peer's event loop may be busy with other things. So even after ringing its eventfd, this
  /// side may still have to wake the peer's progress thread.
  [[gnu::noinline]] static void wake(link& to, audience waiting) {
    if (waiting == audience::loops && to.out->socket.ring_loops()) return;
    to.out->socket.ring();
    to.owes_answer = false;
  }

  link_set links_;
  host* host_ = nullptr;
  bool cross_memory_;
  bool armed_ = false;
};

} // namespace

std::unique_ptr<transport> make_transport(const options& settings, peer_id self,
                                          transport_info& description) {
  memory::segment::create("herald-probe", 1, 1); // Fail now, and not at the first send.
  auto result = std::make_unique<shm_transport>(settings, self);
  description = {.name = "shm",
                 .address = result->address(),
                 .scope = host_scope(),
                 .polled = true,
                 .connects_unasked = true,
                 .suits_clients = true};
  return result;
}

} // namespace herald::transport::shm
