#include "transport/shm/link_set.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <cstring>

#include "transport/shortage.hpp"

namespace herald::transport::shm {
namespace {

constexpr const char* process_ended = "its process ended";

/// What has come can still be read, and then the end.
void hang_up(const link& with) {
  if (with.socket) with.socket->hang_up();
  if (with.rival) with.rival->hang_up();
}

void hang_up_if_dead(const link& with) {
  pollfd entry{with.process.get(), POLLIN, 0};
  if (with.process && ::poll(&entry, 1, 0) > 0) hang_up(with);
}

void say_goodbye(const link& with) {
  if (with.is_open()) with.socket->tell(record::kind::goodbye);
}

} // namespace

link_set::~link_set() {
  links_.for_each(say_goodbye);
}

void link_set::open(host& owner) {
  host_ = &owner;
  host_->watch(listener_.fd());
  host_->watch(retries_.fd());
}

// Watching.

link* link_set::on_readable(int fd) {
  const auto known = watched_.find(fd);
  if (known == watched_.end()) {
    fd == retries_.fd() ? retry() : accept_pending();
    return nullptr;
  }
  link& with = *known->second;
  if (fd == with.process.get()) hang_up_if_dead(with);
  if (std::exchange(with.awaits_room, false)) host_->watch_for_room(with.socket->fd(), false);
  mark_readable(with);
  return &with;
}

void link_set::mark_readable(link& with) {
  with.is_readable = with.socket && !with.ending;
  activate(with);
  host_->request_poll();
}

void link_set::activate(link& with) {
  if (!std::exchange(with.is_active, true)) active_.push_back(&with);
}

void link_set::watch(link& with, const link_socket& socket) {
  watched_[socket.fd()] = &with;
  host_->watch(socket.fd());
  if (!with.process && socket.process() != 0) watch_process(with, socket.process());
  hang_up_if_dead(with);
}

/// That takes a second descriptor, so it is done for few. The two ranks next to this one are enough
/// for the job to hear of any death, and one other peer is often a client's only service.
void link_set::watch_process(link& with, pid_t process) {
  const std::uint32_t size = settings_.job_size;
  const std::uint32_t distance = (with.peer.index + size - settings_.self.index) % size;
  const bool is_rank = with.peer.index < size;
  if (is_rank ? distance != 1 && distance != size - 1 : watched_stranger_ != nullptr) return;
  // Where the kernel gives no such descriptor, the socket has to do.
  with.process = memory::descriptor(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
  if (!with.process) return errno == ESRCH ? hang_up(with) : void();
  if (!is_rank) watched_stranger_ = &with;
  watched_[with.process.get()] = &with;
  host_->watch(with.process.get());
}

void link_set::close(std::optional<link_socket>& socket) {
  if (socket && watched_.erase(socket->fd()) != 0) host_->unwatch(socket->fd());
  socket.reset();
}

// Records.

post_result link_set::send_frame(link& to, std::uint32_t number, const frame_header& header,
                                 const memory::buffer& payload, std::size_t offset) {
  const record head{record::kind::frame, number, header};
  const std::size_t bytes = std::min(payload.size - offset, max_record_payload_bytes);
  scratch_.resize(sizeof head + max_record_payload_bytes);
  std::memcpy(scratch_.data(), &head, sizeof head);
  if (bytes != 0) payload.read(offset, &scratch_[sizeof head], bytes);
  if (to.socket->send(std::span(scratch_).first(sizeof head + bytes))) return {true, bytes};
  if (errno == EAGAIN) {
    if (!std::exchange(to.awaits_room, true)) host_->watch_for_room(to.socket->fd(), true);
  } else if (errno != EPIPE && errno != ECONNRESET) { // Those two show when it is read.
    retries_.set();
  }
  return {};
}

std::optional<link_set::incoming> link_set::receive(link& from) {
  scratch_.resize(sizeof(record) + max_record_payload_bytes);
  fd_message got{.bytes = -1, .error = EAGAIN, .files = {}};
  if (from.rival) {
    got = from.rival->receive(scratch_);
    if (got.bytes <= 0 && got.error != EAGAIN) {
      close(from.rival);
      from.awaits_rival = false;
      return std::nullopt;
    }
  }
  if (got.bytes < 0 && !from.awaits_rival) got = from.socket->receive(scratch_);
  if (got.bytes <= 0) {
    from.is_readable = false;
    if (got.error != EAGAIN) on_hang_up(from);
    return std::nullopt;
  }

  incoming next{{}, std::span(scratch_).first(static_cast<std::size_t>(got.bytes)), {}};
  if (next.bytes.size() < sizeof(record)) {
    abandon(from, "it sent a malformed record");
    return std::nullopt;
  }
  std::memcpy(&next.head, scratch_.data(), sizeof(record));
  if (!got.files.empty()) next.file = std::move(got.files.front());
  return take(from, next) ? std::nullopt : std::optional(std::move(next));
}

/// Returns false unless the record is about the link itself.
bool link_set::take(link& from, const incoming& got) {
  switch (got.head.what) {
    case record::kind::answer:
      attach_heap(from, got.file);
      if (from.peer.is_external()) host_->called_by(from.peer); // So its end counts as a death.
      from.awaits_rival = got.head.number != 0 && (from.rival || from.may_be_called);
      if (got.head.number == 0) from.may_be_called = false;
      if (from.awaits_rival) accept_pending();
      if (from.awaits_rival && !from.rival && !callers_wait_since_)
        abandon(from, "it told of a call that it had not made");
      return true;
    case record::kind::shortage:
      end(from, describe_peers_shortage(static_cast<int>(got.head.number)), true);
      return true;
    case record::kind::goodbye: from.said_goodbye = true; return true;
    default: return false;
  }
}

// Ending.

/// The peer's last frames may be on a call of its own, which this side has yet to accept or read.
void link_set::on_hang_up(link& from) {
  const int closed = from.socket->fd();
  accept_pending();
  if (from.socket->fd() != closed) return;
  if (from.rival) {
    from.rival->hang_up();
    from.is_readable = true;
    return;
  }
  from.has_hung_up = true;
  end(from, process_ended);
}

void link_set::abandon(link& with, std::string cause) {
  with.in.is_corrupt = true;
  with.may_be_called = with.said_goodbye = false;
  end(with, std::move(cause));
}

void link_set::end(link& with, std::string cause, bool peer_may_be_well) {
  if (with.ending) return;
  const bool orderly = with.said_goodbye;
  with.ending = {orderly, orderly ? "it has closed" : std::move(cause), false, peer_may_be_well};
  with.dial.reset();
  mark_readable(with);
}

void link_set::disconnect(peer_id peer) {
  peer.index < settings_.job_size ? void(lost_.obtain(peer)) : lost_.erase(peer);
  link* with = links_.find(peer);
  if (with == nullptr) return;
  say_goodbye(*with);
  remove(*with);
}

/// The peer's last frames may be on a call for which this process has no descriptor yet.
bool link_set::may_yet_call(const link& with) const {
  return with.may_be_called && callers_wait_since_ && !with.ending->peer_may_be_well &&
         clock::now() < *callers_wait_since_ + settings_.connect_timeout;
}

bool link_set::report_ending(link& with) {
  if (may_yet_call(with)) {
    to_retry_.push_back(with.peer);
    return false;
  }
  host_->lose(with.peer, *with.ending);
  lost_.obtain(with.peer);
  remove(with);
  return true;
}

void link_set::remove(link& with) {
  forget_(with);
  close(with.socket);
  close(with.rival);
  if (watched_.erase(with.process.get()) != 0) host_->unwatch(with.process.get());
  if (watched_stranger_ == &with) watched_stranger_ = nullptr;
  if (with.is_active) std::erase(active_, &with);
  links_.erase(with.peer);
}

} // namespace herald::transport::shm
