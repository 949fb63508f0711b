#include "transport/shm/link_set.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include "transport/shortage.hpp"

namespace herald::transport::shm {
namespace {

constexpr const char* process_ended = "its process ended";

bool has_ended(const memory::descriptor& process) {
  pollfd entry{process.get(), POLLIN, 0};
  return ::poll(&entry, 1, 0) > 0;
}

} // namespace

link_set::~link_set() {
  links_.for_each([](link& each) { each.mark_closed(); });
}

void link_set::open(host& owner) {
  host_ = &owner;
  host_->watch(listener_.fd());
  host_->watch(retries_.fd());
}

void link_set::widen(ring_end<ring_writer>& out) {
  if (out.end.is_wide() || wide_bytes_ + wide_bytes > wide_budget_bytes_) return;
  if (!out.memory.reserve(ring_wide_offset, wide_bytes)) {
    wide_budget_bytes_ = 0; // Memory is short; narrow rings only cost speed.
    return;
  }
  out.memory.populate(ring_wide_offset, wide_bytes);
  out.end.widen();
  wide_bytes_ += wide_bytes;
}

// Watching.

void link_set::on_readable(int fd) {
  const auto known = watched_.find(fd);
  if (known == watched_.end()) return fd == retries_.fd() ? retry() : accept_pending();
  link& with = *known->second;
  if (fd == with.process.get()) {
    if (has_ended(with.process)) end(with, process_ended);
    return;
  }
  link_socket& socket = with.in && with.in->socket.fd() == fd ? with.in->socket : with.out->socket;
  read_sockets(with);
  const bool is_open = socket.drain();
  if (const int error = socket.peers_shortage()) {
    end(with, describe_peers_shortage(error), true);
  } else if (!is_open) {
    end(with, process_ended);
  }
}

void link_set::read_sockets(link& with) {
  with.due = cell_count;
  host_->request_poll();
}

void link_set::watch(link& with, const link_socket& socket) {
  watched_[socket.fd()] = &with;
  host_->watch(socket.fd());
  if (with.process || socket.process() == 0) return;
  // Where the kernel gives no such descriptor, the sockets have to do.
  with.process =
      memory::descriptor(static_cast<int>(::syscall(SYS_pidfd_open, socket.process(), 0)));
  if (with.process) {
    watched_[with.process.get()] = &with;
    host_->watch(with.process.get());
  } else if (errno == ESRCH) {
    socket.hang_up();
  }
}

void link_set::unwatch(const link& with) {
  for (const int fd : {with.in ? with.in->socket.fd() : -1, with.out ? with.out->socket.fd() : -1,
                       with.process.get()}) {
    if (watched_.erase(fd) != 0) host_->unwatch(fd);
  }
}

// Ending.

void link_set::disconnect(peer_id peer) {
  lost_.erase(peer);
  link* with = links_.find(peer);
  if (with == nullptr) return;
  with->mark_closed();
  std::erase(endings_, with);
  remove(*with);
}

void link_set::end(link& with, std::string cause, bool peer_may_be_well) {
  if (with.ending) return;
  accept_pending(); // The peer's last frames may be in a ring that is not yet accepted.
  note_end(with, std::move(cause), peer_may_be_well);
}

void link_set::note_end(link& with, std::string cause, bool peer_may_be_well) {
  if (with.ending) return;
  const bool orderly = with.closed_in_order();
  with.ending = {orderly, orderly ? "it has closed" : std::move(cause), false, peer_may_be_well};
  with.dial.reset();
  unwatch(with);
  endings_.push_back(&with);
  read_sockets(with);
}

/// The peer's last frames may be in a ring for which this process has no descriptor yet.
bool link_set::may_yet_call(const link& with) const {
  return callers_wait_since_ && !with.ending->peer_may_be_well &&
         clock::now() < *callers_wait_since_ + connect_timeout_;
}

std::size_t link_set::report_endings() {
  return std::erase_if(endings_, [&](link* with) {
    if (with->in ? with->in->end.has_frame() : may_yet_call(*with)) return false;
    host_->lose(with->peer, *with->ending);
    lost_.obtain(with->peer);
    remove(*with);
    return true;
  });
}

void link_set::remove(link& with) {
  unwatch(with);
  if (with.out && with.out->end.is_wide()) wide_bytes_ -= wide_bytes;
  std::erase(readers_, &with);
  std::erase(writers_, &with);
  links_.erase(with.peer);
}

} // namespace herald::transport::shm
