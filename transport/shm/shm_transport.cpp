#include "transport/shm/shm_transport.hpp"

#include <poll.h>
#include <sys/uio.h>

#include "memory/shared/shared_heap.hpp"
#include "transport/host_scope.hpp"
#include "transport/shm/receiver.hpp"

namespace herald::transport::shm {
namespace {

bool read_across(const link& from, std::uint64_t address, std::span<std::byte> into) {
  const pid_t owner = from.socket->process();
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  return owner != 0 && ::process_vm_readv(owner, &local, 1, &remote, 1, 0) == std::ssize(into);
}

/// A peer that has hung up has given its buffers back to its program. And its process number means
/// it only while it lives and has not called `exec`. So a copy counts only if this holds after it.
bool is_still_there(const link& from) {
  std::array ends{pollfd{from.socket->fd(), POLLRDHUP, 0}, pollfd{from.process.get(), POLLIN, 0}};
  return memory::uninterrupted([&] { return ::poll(ends.data(), ends.size(), 0); }) == 0;
}

class shm_transport final : public transport {
public:
  explicit shm_transport(const options& settings)
      : links_(settings, std::bind_front(&shm_transport::forget, this)),
        sends_(links_, settings),
        receives_(links_, sends_),
        cross_memory_(settings.cross_memory) {}

  const std::string& address() const { return links_.address(); }

  void open(host& owner) override {
    links_.open(owner);
    sends_.open(owner);
    receives_.open(owner);
  }

  void connect(peer_id peer, std::string_view address) override { links_.connect(peer, address); }
  void disconnect(peer_id peer) override { links_.disconnect(peer); }

  void on_readable(int fd) override {
    if (const link* from = links_.on_readable(fd)) receiver::note_bell(*from);
  }

  post_result post(peer_id peer, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level) override {
    return sends_.post(peer, header, payload, offset, level);
  }

  bool read(peer_id peer, std::uint64_t address, std::span<std::byte> into,
            std::size_t whole_bytes) override {
    link* from = links_.find(peer);
    if (from == nullptr || !from->is_open()) return false;
    const bool copied = memory::heap_token::is_one(address)
                            ? from->heap && from->heap->read(address, into, whole_bytes)
                            : cross_memory_ && read_across(*from, address, into);
    return copied && is_still_there(*from);
  }

  std::size_t poll() override { return receives_.poll(); }
  void wake_peers(bool for_room) override { sends_.wake_peers(for_room); }

  void arm(audience waiting) override {
    receives_.arm(waiting);
    sends_.arm(waiting != audience::nobody);
    if (waiting != audience::nobody) memory::fence();
  }

private:
  void forget(link& with) {
    sends_.forget(with);
    receives_.forget(with);
  }

  link_set links_;
  sender sends_;
  receiver receives_;
  bool cross_memory_;
};

} // namespace

std::unique_ptr<transport> make_transport(const options& settings, transport_info& description) {
  memory::segment::create("herald-probe", 1, 1); // Fail now, and not at the first send.
  auto result = std::make_unique<shm_transport>(settings);
  description = {.name = "shm",
                 .address = result->address(),
                 .scope = host_scope(),
                 .polled = true,
                 .connects_unasked = true,
                 .posts_while_delivering = true,
                 .address_for_client = std::bind_front(address_for_client, result->address())};
  return result;
}

} // namespace herald::transport::shm
