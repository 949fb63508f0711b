// Making links, and waiting out the shortages that hinder it. link_set.cpp watches and ends them.

#include <charconv>

#include "memory/encoding/record_bytes.hpp"
#include "transport/shm/link_set.hpp"
#include "transport/shortage.hpp"

namespace herald::transport::shm {
namespace {

/// What the owner of `address` calls this runtime. A client's address ends in `#index.generation`.
peer_id name_at(std::string_view address, peer_id rank) {
  const std::size_t mark = address.find('#');
  if (mark == std::string_view::npos) return rank;
  peer_id name;
  const char* dot = std::from_chars(address.begin() + mark + 1, address.end(), name.index).ptr;
  if (dot != address.end()) std::from_chars(dot + 1, address.end(), name.generation);
  return name;
}

} // namespace

/// The poll also tries again the posts that found the kernel short of memory.
void link_set::retry() {
  retries_.note_expiry();
  if (callers_wait_since_) accept_pending();
  for (const peer_id peer : std::exchange(to_retry_, {})) {
    link* with = links_.find(peer);
    if (with != nullptr) with->dial ? try_to_dial(*with) : activate(*with);
  }
  host_->request_poll();
}

std::vector<int> link_set::heap_files_for(const link& with) const {
  const memory::descriptor* heap = host_->heap_file();
  return heap != nullptr && *heap && is_trusted(with) ? std::vector{heap->get()}
                                                      : std::vector<int>();
}

/// Without the heap, large messages from it are streamed.
void link_set::attach_heap(link& from, const memory::descriptor& file) const {
  if (!file || from.heap || !is_trusted(from)) return;
  if (auto heap = memory::peer_heap::of(file)) from.heap.emplace(std::move(*heap));
}

// Calling.

void link_set::connect(peer_id peer, std::string_view address) {
  link& to = links_.obtain(peer, peer);
  if (to.ending) return; // That is reported after its last frame.
  if (to.socket) return host_->connected(peer, {});
  to.dial = std::make_unique<pending_dial>(
      pending_dial{std::string(address), clock::now() + settings_.connect_timeout});
  try_to_dial(to);
}

greeting link_set::greeting_for(peer_id peer, std::string_view address) const {
  greeting hello{.sender = name_at(address, settings_.self), .precedence = random_word()};
  if (!peer.is_external()) return hello;
  hello.sender = {0, peer_id::external_mark};
  hello.name = host_->name_of(settings_.self);
  memory::set_field(hello.address, listener_.address());
  return hello;
}

void link_set::try_to_dial(link& to) {
  try {
    link_socket socket = link_socket::dial(to.dial->address);
    const greeting hello = greeting_for(to.peer, to.dial->address);
    try {
      socket.greet(hello, heap_files_for(to));
    } catch (const std::system_error&) {
      socket.greet(hello, {}); // Too many descriptors may be on their way.
    }
    to.precedence = hello.precedence;
    to.socket = std::move(socket);
  } catch (const std::system_error& failure) {
    accept_pending(); // The peer may have called, even if it has gone since.
    if (!to.dial) return;
    if (!memory::may_pass(failure.code()))
      return end(to, failure.what(), memory::is_shortage(failure.code()));
    if (clock::now() >= to.dial->deadline) return give_up_dialling(to, failure.code().value());
    to_retry_.push_back(to.peer);
    return retries_.set();
  }
  to.dial.reset();
  watch(to, *to.socket);
  host_->connected(to.peer, {});
}

/// The peer may be waiting for a message, and has to hear that none will come.
void link_set::give_up_dialling(link& to, int shortage) {
  greeting hello = greeting_for(to.peer, to.dial->address);
  hello.shortage = shortage;
  listener_.release_reserve();
  try {
    link_socket::dial(to.dial->address).greet(hello, {});
  } catch (const std::system_error&) {
    // Its backlog is full, or another thread has taken the descriptor.
  }
  listener_.restore_reserve();
  end(to, describe_own_shortage(shortage), true);
}

// Being called.

/// With no descriptor to spare, connections wait in the kernel, and nothing is lost.
void link_set::accept_pending() {
  const bool gives_up =
      callers_wait_since_ && clock::now() >= *callers_wait_since_ + settings_.connect_timeout;
  for (link_socket& socket : std::exchange(pending_sockets_, {}))
    greet(std::move(socket), gives_up && !listener_.restore_reserve());
  try {
    while (std::optional<link_socket> socket = listener_.accept(gives_up)) {
      host_->watch(socket->fd());
      greet(std::move(*socket), gives_up && !listener_.restore_reserve());
      // The timeout runs only while no connection can be accepted.
      if (!gives_up) callers_wait_since_.reset();
    }
    if (pending_sockets_.empty() || !gives_up) callers_wait_since_.reset();
  } catch (const std::system_error& failure) {
    if (!memory::may_pass(failure.code())) throw;
    if (gives_up) host_->warn_once(failure.what());
    if (!callers_wait_since_) callers_wait_since_ = clock::now();
    retries_.set();
  }
}

/// A socket that has taken the reserve descriptor serves only to tell its caller of the shortage.
void link_set::greet(link_socket socket, bool is_from_reserve) {
  greeting hello;
  fd_message got;
  const link_socket::state found = socket.read_greeting(hello, got);
  if (found == link_socket::state::quiet) return pending_sockets_.push_back(std::move(socket));
  host_->unwatch(socket.fd());
  link* from = found == link_socket::state::greeted ? link_for_caller(hello) : nullptr;
  if (from == nullptr) return;
  from->may_be_called = false;
  if (hello.shortage != 0)
    return end(*from, describe_peers_shortage(static_cast<int>(hello.shortage)), true);
  if (is_from_reserve) {
    socket.tell(record::kind::shortage, EMFILE);
    if (from->socket) from->socket->tell(record::kind::shortage, EMFILE);
    return end(*from, describe_own_shortage(EMFILE), true);
  }
  if (!got.files.empty()) attach_heap(*from, got.files.front());
  adopt(*from, std::move(socket), hello.precedence);
}

/// Returns null for a caller that is not wanted. Hanging up tells it so.
link* link_set::link_for_caller(const greeting& hello) {
  const peer_id peer = hello.sender.is_external()
                           ? host_->recognize(hello.name, memory::text_in(hello.address))
                           : hello.sender;
  // We could never answer a peer that we have given up on.
  if (!host_->knows(peer) || lost_.find(peer) != nullptr) return nullptr;
  link& from = links_.obtain(peer, peer);
  return from.may_be_called && !(from.ending && from.ending->peer_may_be_well) ? &from : nullptr;
}

void link_set::adopt(link& from, link_socket socket, std::uint64_t precedence) {
  from.ending.reset(); // It comes again, after what is on this socket.
  const bool has_dialled = from.socket.has_value();
  if (has_dialled && from.precedence < precedence) {
    watch(from, from.rival.emplace(std::move(socket)));
  } else {
    close(from.socket);
    from.awaits_room = false;
    watch(from, from.socket.emplace(std::move(socket)));
    const record answer{record::kind::answer, has_dialled ? 1U : 0U, {}};
    if (!from.socket->send(answer, heap_files_for(from))) from.socket->send(answer);
  }
  host_->called_by(from.peer);
  if (std::exchange(from.dial, nullptr)) host_->connected(from.peer, {});
  mark_readable(from);
}

} // namespace herald::transport::shm
