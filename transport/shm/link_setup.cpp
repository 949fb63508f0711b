// Making links, and waiting out the shortages that hinder it. link_set.cpp watches and ends them.

#include <charconv>

#include "memory/encoding/record_bytes.hpp"
#include "transport/shm/link_set.hpp"
#include "transport/shortage.hpp"

namespace herald::transport::shm {
namespace {

using memory::segment;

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

void link_set::retry() {
  retries_.note_expiry();
  if (callers_wait_since_) accept_pending();
  for (const peer_id peer : std::exchange(dialling_, {})) {
    link* to = links_.find(peer);
    if (to != nullptr && to->dial) try_to_dial(*to);
  }
  if (has_endings()) host_->request_poll();
}

// Calling.

void link_set::connect(peer_id peer, std::string_view address) {
  link& to = links_.obtain(peer, peer);
  if (to.ending) return; // That is reported after its last frame.
  to.dial = std::make_unique<pending_dial>(
      pending_dial{std::string(address), clock::now() + connect_timeout_});
  try_to_dial(to);
}

greeting link_set::greeting_for(peer_id peer, std::string_view address) const {
  if (!peer.is_external()) return {.sender = name_at(address, self_)};
  greeting hello{.sender = {0, peer_id::external_mark}, .name = host_->name_of(self_)};
  memory::set_field(hello.address, listener_.address());
  return hello;
}

void link_set::try_to_dial(link& to) {
  pending_dial& dial = *to.dial;
  try {
    segment memory = segment::create("herald-ring", sizeof(ring), ring_base_bytes);
    if (!dial.socket) dial.socket = link_socket::dial(dial.address);
    std::vector files{memory.file().get()};
    if (const memory::descriptor* heap = host_->heap_file(); heap != nullptr && *heap)
      files.push_back(heap->get());
    dial.socket->greet(greeting_for(to.peer, dial.address), files);
    to.out.emplace(std::move(memory), std::move(*dial.socket));
    watch(to, to.out->socket);
  } catch (const std::system_error& failure) {
    if (to.out || !memory::may_pass(failure.code()))
      return end(to, failure.what(), memory::is_shortage(failure.code()));
    if (clock::now() >= dial.deadline) return give_up_dialling(to, failure.code().value());
    dialling_.push_back(to.peer);
    return retries_.set();
  }
  to.dial.reset();
  writers_.push_back(&to);
  host_->connected(to.peer, {});
}

/// The peer may be waiting for a message, and has to hear that none will come.
void link_set::give_up_dialling(link& to, int shortage) {
  if (to.in) {
    to.in->socket.report_shortage(shortage);
  } else {
    greeting hello = greeting_for(to.peer, to.dial->address);
    hello.shortage = shortage;
    listener_.release_reserve();
    try {
      if (!to.dial->socket) to.dial->socket = link_socket::dial(to.dial->address);
      to.dial->socket->greet(hello, {});
    } catch (const std::system_error&) {
      // Its backlog is full, or another thread has taken the descriptor.
    }
    to.dial.reset();
    listener_.restore_reserve();
  }
  end(to, describe_own_shortage(shortage), true);
}

// Being called.

/// Accepts every waiting connection, and takes the ring of each one whose greeting has come. With
/// no descriptor to spare, connections and rings wait in the kernel, and nothing is lost.
void link_set::accept_pending() {
  const bool gives_up =
      callers_wait_since_ && clock::now() >= *callers_wait_since_ + connect_timeout_;
  bool is_short = false;
  for (link_socket& socket : std::exchange(pending_sockets_, {}))
    is_short |= !greet(std::move(socket), gives_up);
  try {
    // More sockets would only take the descriptors that the waiting rings need.
    while (!is_short) {
      std::optional<link_socket> socket = listener_.accept(gives_up);
      if (!socket) break;
      host_->watch(socket->fd());
      is_short = !greet(std::move(*socket), gives_up);
    }
  } catch (const std::system_error& failure) {
    if (!memory::may_pass(failure.code())) throw;
    if (gives_up) host_->warn_of_shortage(failure.what());
    is_short = true;
  }
  if (!is_short) return callers_wait_since_.reset();
  if (!callers_wait_since_) callers_wait_since_ = clock::now();
  retries_.set();
}

/// Returns false if the greeting has to wait for a descriptor.
bool link_set::greet(link_socket socket, bool gives_up) {
  using state = link_socket::state;
  greeting hello;
  std::vector<memory::descriptor> files;
  const state found = socket.read_greeting(hello, files);
  if (found == state::quiet || (found == state::no_descriptor && !gives_up)) {
    pending_sockets_.push_back(std::move(socket));
    return found == state::quiet;
  }
  host_->unwatch(socket.fd());
  link* from = found != state::ended ? link_for_caller(hello) : nullptr;
  if (from == nullptr) return true;
  if (found == state::no_descriptor) {
    socket.report_shortage(EMFILE);
    if (from->out) from->out->socket.report_shortage(EMFILE);
    note_end(*from, describe_own_shortage(EMFILE), true);
  } else if (hello.shortage != 0) {
    note_end(*from, describe_peers_shortage(static_cast<int>(hello.shortage)), true);
  } else {
    // The timeout runs only while no connection can be accepted.
    if (!gives_up) callers_wait_since_.reset();
    adopt(*from, files, std::move(socket));
  }
  return true;
}

/// Returns null for a caller that is not wanted. Hanging up tells it so.
link* link_set::link_for_caller(const greeting& hello) {
  const peer_id peer = hello.sender.is_external()
                           ? host_->recognize(hello.name, memory::text_in(hello.address))
                           : hello.sender;
  // We could never answer a peer that we have given up on.
  if (!host_->knows(peer) || lost_.find(peer) != nullptr) return nullptr;
  link& from = links_.obtain(peer, peer);
  return from.in ? nullptr : &from;
}

void link_set::adopt(link& from, std::span<const memory::descriptor> files, link_socket socket) {
  try {
    if (files.empty()) throw std::runtime_error("it has sent no ring");
    segment memory = segment::attach(files[0], segment::access::read_write);
    if (memory.size() != sizeof(ring)) throw std::runtime_error("its ring has the wrong size");
    from.in.emplace(std::move(memory), std::move(socket));
  } catch (const std::runtime_error& failure) {
    return note_end(from, failure.what(), true);
  }
  // Without the heap, large messages from it are streamed.
  if (auto heap = files.size() > 1 ? memory::peer_heap::of(files[1]) : std::nullopt)
    from.heap.emplace(std::move(*heap));
  // The peer's runtime may have stopped in good order after all.
  if (from.ending && from.closed_in_order()) from.ending = {true, "it has closed"};
  watch(from, from.in->socket); // Afresh, to hear of what followed the greeting.
  readers_.push_back(&from);
  host_->called_by(from.peer);
  read_sockets(from);
}

} // namespace herald::transport::shm
