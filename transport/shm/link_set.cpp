#include "transport/shm/link_set.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <charconv>

#include "memory/record_bytes.hpp"

namespace herald::transport::shm {
namespace {

using memory::segment;

constexpr const char* process_ended = "its process ended";

/// What the owner of `address` calls this runtime. A guest's address ends in `#index.generation`.
peer_id name_at(std::string_view address, peer_id rank) {
  const std::size_t mark = address.find('#');
  if (mark == std::string_view::npos) return rank;
  peer_id name;
  const char* dot = std::from_chars(address.begin() + mark + 1, address.end(), name.index).ptr;
  if (dot != address.end()) std::from_chars(dot + 1, address.end(), name.generation);
  return name;
}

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
}

// Calling.

void link_set::connect(peer_id peer, std::string_view address) {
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

greeting link_set::greeting_for(peer_id peer, std::string_view address) const {
  if (!peer.is_foreign()) return {.sender = name_at(address, self_)};
  greeting hello{.sender = {0, peer_id::foreign_mark}, .name = host_->name_of(self_)};
  memory::set_field(hello.address, listener_.address());
  return hello;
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

// Being called.

/// Accepts every waiting connection, and takes the ring of each one whose greeting has come.
void link_set::welcome_newcomers() {
  for (link_socket& socket : std::exchange(newcomers_, {})) greet(std::move(socket));
  while (auto socket = listener_.accept()) {
    host_->watch(socket->fd());
    greet(std::move(*socket));
  }
}

void link_set::greet(link_socket socket) {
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

void link_set::adopt(peer_id peer, const memory::descriptor& file, link_socket socket) {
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

// Watching.

void link_set::on_readable(int fd) {
  const auto known = watched_.find(fd);
  if (known == watched_.end()) return welcome_newcomers();
  link& with = *known->second;
  if (fd == with.process.get()) {
    if (has_ended(with.process)) end(with, process_ended);
    return;
  }
  link_socket& socket = with.in && with.in->socket.fd() == fd ? with.in->socket : with.out->socket;
  attend_to(with);
  if (!socket.drain()) end(with, process_ended);
}

void link_set::attend_to(link& with) {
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
  welcome_newcomers(); // The peer may have sent its last words on a ring that we have not seen.
  note_end(with, std::move(cause), peer_may_be_well);
}

void link_set::note_end(link& with, std::string cause, bool peer_may_be_well) {
  if (with.ending) return;
  const bool orderly = with.closed_in_order();
  with.ending = {orderly, orderly ? "it has closed" : std::move(cause), false, peer_may_be_well};
  unwatch(with);
  endings_.push_back(&with);
  attend_to(with);
}

std::size_t link_set::report_endings() {
  return std::erase_if(endings_, [&](link* with) {
    if (with->in && with->in->end.has_frame()) return false;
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
