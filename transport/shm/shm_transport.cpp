#include "transport/shm/shm_transport.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <charconv>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

#include "memory/record_bytes.hpp"
#include "transport/shm/link.hpp"

namespace herald::transport::shm {
namespace {

using memory::segment;

/// The most frames that one poll takes from one ring.
constexpr unsigned max_batch = max_burst_frames;

/// A message above this size asks for the wide arena.
constexpr std::size_t narrow_message_bytes = 8 << 10;

/// What the owner of `address` calls this runtime. A guest's address ends in `#index.generation`.
peer_id name_at(std::string_view address, peer_id rank) {
  const std::size_t mark = address.find('#');
  if (mark == std::string_view::npos) return rank;
  peer_id name;
  const char* dot = std::from_chars(address.begin() + mark + 1, address.end(), name.index).ptr;
  if (dot != address.end()) std::from_chars(dot + 1, address.end(), name.generation);
  return name;
}

bool read_across(pid_t owner, std::uint64_t address, std::span<std::byte> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  return ::process_vm_readv(owner, &local, 1, &remote, 1, 0) == std::ssize(into);
}

class shm_transport final : public transport {
public:
  shm_transport(const options& settings, peer_id self) : options_(settings), self_(self) {}

  ~shm_transport() override {
    links_.for_each([](link& each) { each.mark_closed(); });
  }

  const std::string& address() const { return listener_.address(); }

  void open(host& owner) override {
    host_ = &owner;
    host_->watch(listener_.fd());
  }

  void connect(peer_id peer, std::string_view address) override {
    link& to = links_.obtain(peer, peer);
    try {
      segment memory = segment::create("herald-ring", sizeof(ring), ring_base_bytes);
      link_socket socket = link_socket::dial(address.substr(0, address.find('#')),
                                             greeting_for(peer, address), memory.file());
      to.out.emplace(std::move(memory), std::move(socket));
      watch(to, to.out->socket);
      writers_.push_back(&to);
      host_->connected(peer, {});
    } catch (const std::system_error& failure) {
      end(to, failure.what(), memory::is_shortage(failure.code()));
    }
  }

  void disconnect(peer_id peer) override {
    lost_.erase(peer);
    link* with = links_.find(peer);
    if (with == nullptr) return;
    with->mark_closed();
    std::erase(endings_, with);
    remove(*with);
  }

  [[gnu::flatten]] post_result post(peer_id peer, const frame_header& header,
                                    const memory::buffer& payload, std::size_t offset,
                                    urgency level) override {
    link* to = links_.find(peer);
    if (to == nullptr || !to->out || to->ending) [[unlikely]]
      return {};
    ring_writer& writer = to->out->end;
    if (!writer.fits_known_room(payload)) [[unlikely]]
      return post_part(*to, header, payload, offset, level);
    writer.write_whole(header, payload, level);
    announce(*to, level);
    return {true, payload.size};
  }

  bool read(peer_id peer, std::uint64_t address, std::span<std::byte> into) override {
    link* from = links_.find(peer);
    if (from == nullptr || !from->out || from->ending) return false;
    const pid_t owner = from->out->socket.process();
    const bool copied = memory::heap_token::is_one(address)
                            ? from->heap.read(owner, address, into)
                            : options_.cross_memory && read_across(owner, address, into);
    // A runtime that has stopped has given its buffers back to its program.
    return copied && !from->closed_in_order();
  }

  std::size_t poll() override {
    std::size_t frames = 0;
    for (link* from : readers_) frames += poll(*from);
    if (!endings_.empty()) [[unlikely]]
      frames += report_endings();
    return frames;
  }

  void on_readable(int fd) override {
    if (const auto known = sockets_.find(fd); known != sockets_.end()) {
      link& with = *known->second;
      if (fd == with.process.get()) return check_process(with);
      link_socket& socket =
          with.in && with.in->socket.fd() == fd ? with.in->socket : with.out->socket;
      attend_to(with);
      if (!socket.drain()) end(with, "its process ended");
    } else {
      welcome_newcomers();
    }
  }

  void chase(bool for_room) override {
    for (link* to : writers_) {
      const bool room = for_room && std::exchange(to->owes_room, false);
      const bool answer =
          std::exchange(to->owes_answer, false) && !to->out->end.has_read(to->urgent_until);
      if (room || answer) to->out->socket.ring();
    }
  }

  void arm(audience waiting) override {
    armed_ = waiting != audience::nobody;
    for (link* from : readers_) {
      if (waiting == audience::loops && !std::exchange(from->knows_our_bell, true))
        from->in->socket.share_loop_bell(host_->loop_bell());
      from->in->end.sleep(waiting);
    }
    for (link* to : writers_) {
      if (to->blocked) to->out->end.sleep(armed_);
    }
    if (armed_) memory::fence();
  }

private:
  greeting greeting_for(peer_id peer, std::string_view address) const {
    if (!peer.is_foreign()) return {.sender = name_at(address, self_)};
    greeting hello{.sender = {0, peer_id::foreign_mark}, .name = host_->name_of(self_)};
    memory::set_field(hello.address, listener_.address());
    return hello;
  }

  [[gnu::noinline]] post_result post_part(link& to, const frame_header& header,
                                          const memory::buffer& payload, std::size_t offset,
                                          urgency level) {
    if (payload.size > narrow_message_bytes && offset == 0) widen(*to.out);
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
    unsigned frames = 0;
    while (frames < from.batch && reader.has_frame()) {
      if (from.batch == 1 && from.out) from.out->end.expect_write(); // It is often answered.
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
    from.batch = frames == from.batch ? max_batch : 1;
    return frames;
  }

  [[gnu::noinline]] unsigned read_burst(link& from, unsigned limit) {
    return from.in->end.read_burst(limit, [&](std::span<const frame_view> frames) {
      return host_->deliver_burst(from.peer, frames);
    });
  }

  /// An event loop may be busy with other things, so after its bell the peer is still chased.
  [[gnu::noinline]] static void wake(link& to, audience waiting) {
    if (waiting == audience::loops && to.out->socket.ring_loops()) return;
    to.out->socket.ring();
    to.owes_answer = false;
  }

  void attend_to(link& with) {
    with.due = cell_count;
    host_->request_poll();
  }

  [[gnu::noinline]] void widen(ring_end<ring_writer>& out) {
    if (out.end.is_wide() || wide_bytes_ + wide_bytes > options_.wide_budget_bytes) return;
    if (!out.memory.reserve(ring_wide_offset, wide_bytes)) {
      options_.wide_budget_bytes = 0; // Memory is short; narrow rings only cost speed.
      return;
    }
    out.memory.populate(ring_wide_offset, wide_bytes);
    out.end.widen();
    wide_bytes_ += wide_bytes;
  }

  void watch(link& with, const link_socket& socket) {
    sockets_[socket.fd()] = &with;
    host_->watch(socket.fd());
    if (with.process || socket.process() == 0) return;
    // Where the kernel gives no such descriptor, the sockets have to do.
    with.process =
        memory::descriptor(static_cast<int>(::syscall(SYS_pidfd_open, socket.process(), 0)));
    if (with.process) {
      sockets_[with.process.get()] = &with;
      host_->watch(with.process.get());
    } else if (errno == ESRCH) {
      socket.hang_up();
    }
  }

  void check_process(link& with) {
    pollfd entry{with.process.get(), POLLIN, 0};
    if (::poll(&entry, 1, 0) > 0) end(with, "its process ended");
  }

  void unwatch(const link& with) {
    for (const int fd : {with.in ? with.in->socket.fd() : -1, with.out ? with.out->socket.fd() : -1,
                         with.process.get()}) {
      if (sockets_.erase(fd) != 0) host_->unwatch(fd);
    }
  }

  /// Accepts every waiting connection, and takes the ring of each one whose greeting has come.
  void welcome_newcomers() {
    for (link_socket& socket : std::exchange(newcomers_, {})) greet(std::move(socket));
    while (auto socket = listener_.accept()) {
      host_->watch(socket->fd());
      greet(std::move(*socket));
    }
  }

  void greet(link_socket socket) {
    greeting hello;
    memory::descriptor file;
    const link_socket::state state = socket.read_greeting(hello, file);
    if (state == link_socket::state::quiet) return newcomers_.push_back(std::move(socket));
    host_->unwatch(socket.fd());
    if (state != link_socket::state::greeted) return;
    if (hello.sender.is_foreign())
      hello.sender = host_->recognize(hello.name, memory::text_in(hello.address));
    adopt(hello.sender, file, std::move(socket));
  }

  void adopt(peer_id peer, const memory::descriptor& file, link_socket socket) {
    if (!host_->knows(peer)) return;
    // We could never answer a peer that we have given up on. Hanging up tells it so.
    if (lost_.find(peer) != nullptr) return;
    link& from = links_.obtain(peer, peer);
    if (from.in) return;
    try {
      if (!file) throw std::system_error(EMFILE, std::generic_category(), "receiving its ring");
      segment memory = segment::attach(file, segment::access::read_write);
      if (memory.size() != sizeof(ring)) throw std::runtime_error("its ring has the wrong size");
      from.in.emplace(std::move(memory), std::move(socket));
    } catch (const std::runtime_error& failure) {
      return note_end(from, failure.what(), true);
    }
    watch(from, from.in->socket); // Afresh, to hear of what followed the greeting.
    readers_.push_back(&from);
    host_->called_by(peer);
    attend_to(from);
  }

  void end(link& with, std::string cause, bool peer_may_be_well = false) {
    if (with.ending) return;
    welcome_newcomers(); // The peer may have sent its last words on a ring that we have not seen.
    note_end(with, std::move(cause), peer_may_be_well);
  }

  void note_end(link& with, std::string cause, bool peer_may_be_well) {
    if (with.ending) return;
    const bool orderly = with.closed_in_order();
    with.ending = {orderly, orderly ? "it has closed" : std::move(cause), false, peer_may_be_well};
    unwatch(with);
    endings_.push_back(&with);
    attend_to(with);
  }

  [[gnu::cold]] std::size_t report_endings() {
    return std::erase_if(endings_, [&](link* with) {
      if (with->in && with->in->end.has_frame()) return false;
      host_->lose(with->peer, *with->ending);
      lost_.obtain(with->peer);
      remove(*with);
      return true;
    });
  }

  void remove(link& with) {
    unwatch(with);
    if (with.out && with.out->end.is_wide()) wide_bytes_ -= wide_bytes;
    std::erase(readers_, &with);
    std::erase(writers_, &with);
    links_.erase(with.peer);
  }

  options options_;
  peer_id self_;

  host* host_ = nullptr;
  listener listener_;
  peer_table<link> links_;
  peer_table<std::monostate> lost_;
  std::vector<link*> readers_; ///< The links with an inbound ring: all that a poll looks at.
  std::vector<link*> writers_;
  std::vector<link*> endings_;
  std::vector<link_socket> newcomers_; ///< Accepted, but not yet greeted.
  std::unordered_map<int, link*> sockets_;
  std::size_t wide_bytes_ = 0;
  bool armed_ = false;
};

} // namespace

std::unique_ptr<transport> make_transport(const options& settings, peer_id self,
                                          offer& description) {
  segment::create("herald-probe", 1, 1); // Fail now, and not at the first send.
  auto result = std::make_unique<shm_transport>(settings, self);
  description = {.name = "shm",
                 .address = result->address(),
                 .scope = host_scope(),
                 .polled = true,
                 .suits_guests = true};
  return result;
}

} // namespace herald::transport::shm
