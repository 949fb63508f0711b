#include "transport/tcp/acceptor.hpp"

#include <poll.h>

#include <algorithm>

namespace herald::transport::tcp {
namespace {

/// The most handshakes that may be under way, so that stalled ones cannot use up the process's
/// descriptors.
constexpr std::size_t max_pending = 128;

/// When others are waiting, a handshake has this long before it must make room for them.
constexpr clock::duration grace = std::chrono::seconds(1);

} // namespace

void acceptor::add(std::shared_ptr<service> listener) {
  context_.home.watch(listener->listener.get());
  listeners_.push_back(std::move(listener));
}

bool acceptor::on_readable(int fd) {
  const auto found = std::ranges::find(
      pending_, fd, [](const pending_connection& each) { return each.talk.fd(); });
  if (found != pending_.end()) {
    continue_handshake(found);
    if (has_queue_) accept_from_all();
    return true;
  }
  if (std::ranges::none_of(listeners_,
                           [&](const auto& each) { return each->listener.get() == fd; }))
    return false;
  accept_from_all();
  return true;
}

void acceptor::on_time(clock::time_point now) {
  const clock::duration limit = context_.settings.connect_timeout;
  while (!pending_.empty() && pending_.front().since + limit <= now) reject(pending_.begin());
  if (!pending_.empty()) context_.wake_by(pending_.front().since + limit);
  if (!has_queue_) return;
  // One that has taken the reserve descriptor must not keep it from the others.
  const auto hog = std::ranges::find_if(pending_, [&](const pending_connection& each) {
    return each.shortage != 0 && !each.listener->for_ranks && each.since + grace <= now;
  });
  if (hog != pending_.end()) reject(hog);
  accept_from_all();
}

void acceptor::accept_from_all() {
  has_queue_ = false;
  context_.restore_reserve();
  std::erase_if(listeners_, [&](const std::shared_ptr<service>& each) {
    if (accept_from(each)) return false;
    context_.home.unwatch(each->listener.get());
    return true;
  });
}

bool acceptor::accept_from(const std::shared_ptr<service>& listener) {
  for (std::size_t taken = 0; taken < max_pending && make_room(); ++taken) {
    memory::descriptor accepted = memory::accept_from(listener->listener.get());
    if (!accepted && (errno == EAGAIN || errno == EINVAL)) return errno == EAGAIN;
    if (!accepted && errno == ECONNABORTED) continue;
    const int shortage = !accepted && (errno == EMFILE || errno == ENFILE) ? errno : 0;
    if (shortage != 0 && has_waited_too_long(*listener)) {
      context_.release_reserve();
      accepted = memory::accept_from(listener->listener.get());
    }
    if (!accepted) break;
    if (shortage == 0) starved_since_.reset();
    begin_handshake(listener, memory::socket(std::move(accepted)), shortage);
  }
  has_queue_ = true;
  context_.wake_by(clock::now() + pause_for_descriptors);
  return true;
}

void acceptor::begin_handshake(const std::shared_ptr<service>& listener, memory::socket socket,
                               int shortage) try {
  prepare(socket, context_.settings.peer_timeout);
  const pending_connection& next = pending_.emplace_back(pending_connection{
      listener,
      {std::move(socket), listener->proof, tls_session::role::acceptor, context_.settings.privacy},
      clock::now(),
      shortage});
  context_.watch_handshake(next.talk.fd());
  context_.wake_by(next.since + context_.settings.connect_timeout);
} catch (const handshake_failure& failure) {
  context_.home.warn_once(std::string("a peer is turned away: ") + failure.what());
  context_.connections_rejected.add();
}

/// A shortage of descriptors may pass, so ranks are left waiting, and told only if it lasts. A
/// client is told at once, since it may have somewhere else to go.
bool acceptor::has_waited_too_long(const service& listener) {
  pollfd queue{listener.listener.get(), POLLIN, 0}; // Accepting fails even if nobody is waiting.
  if (::poll(&queue, 1, 0) <= 0) return false;
  if (!listener.for_ranks) return true;
  if (!starved_since_) starved_since_ = clock::now();
  return clock::now() >= *starved_since_ + context_.settings.connect_timeout;
}

bool acceptor::make_room() {
  if (pending_.size() == max_pending && pending_.front().since + grace <= clock::now()) {
    continue_handshake(pending_.begin()); // Its next record may be here already, unread.
    if (pending_.size() == max_pending) reject(pending_.begin());
  }
  return pending_.size() < max_pending;
}

void acceptor::continue_handshake(std::list<pending_connection>::iterator next) {
  std::optional<connect_request> request;
  try {
    request = next->talk.await_request();
  } catch (const handshake_failure&) {
    return reject(next);
  }
  if (!request) return;
  context_.home.unwatch(next->talk.fd()); // First, since its next owner may close it at any time.
  try {
    const bool is_short = next->shortage != 0 && !context_.restore_reserve();
    receive_(next->listener, next->talk, *request, is_short ? next->shortage : 0);
  } catch (const handshake_failure&) {
    context_.connections_rejected.add();
  }
  pending_.erase(next);
  context_.restore_reserve();
}

void acceptor::reject(std::list<pending_connection>::iterator unwanted) {
  context_.connections_rejected.add();
  context_.home.unwatch(unwanted->talk.fd());
  pending_.erase(unwanted);
  context_.restore_reserve();
}

void acceptor::close() {
  for (const auto& each : std::exchange(listeners_, {})) {
    context_.home.unwatch(each->listener.get());
    ::shutdown(each->listener.get(), SHUT_RDWR);
  }
  for (const pending_connection& each : std::exchange(pending_, {}))
    context_.home.unwatch(each.talk.fd());
}

} // namespace herald::transport::tcp
