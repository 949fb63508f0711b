#include "transport/tcp/doorman.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

namespace herald::transport::tcp {
namespace {

/// So many handshakes may be under way. Stalled ones cannot use up the process's descriptors.
constexpr std::size_t max_visitors = 128;

/// When others are waiting, a handshake has this long before it must make room for them.
constexpr clock::duration grace = std::chrono::seconds(1);

constexpr clock::duration pause_for_descriptors = std::chrono::milliseconds(100);

} // namespace

void doorman::add(std::shared_ptr<service> door) {
  shop_.home.watch(door->door.get());
  doors_.push_back(std::move(door));
}

bool doorman::on_readable(int fd) {
  const auto found =
      std::ranges::find(visitors_, fd, [](const visitor& each) { return each.talk.fd(); });
  if (found != visitors_.end()) {
    attend_to(found);
    if (has_queue_) accept_from_all();
    return true;
  }
  if (std::ranges::none_of(doors_, [&](const auto& each) { return each->door.get() == fd; }))
    return false;
  accept_from_all();
  return true;
}

void doorman::on_time(clock::time_point now) {
  const clock::duration limit = shop_.settings.connect_timeout;
  while (!visitors_.empty() && visitors_.front().since + limit <= now) turn_away(visitors_.begin());
  if (!visitors_.empty()) shop_.wake_by(visitors_.front().since + limit);
  if (has_queue_) accept_from_all();
}

void doorman::accept_from_all() {
  has_queue_ = false;
  std::erase_if(doors_, [&](const std::shared_ptr<service>& each) {
    if (accept_from(each)) return false;
    shop_.home.unwatch(each->door.get());
    return true;
  });
}

bool doorman::accept_from(const std::shared_ptr<service>& door) {
  for (std::size_t taken = 0; taken < max_visitors && make_room(); ++taken) {
    memory::descriptor accepted(
        ::accept4(door->door.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!accepted && (errno == EAGAIN || errno == EINVAL)) return errno == EAGAIN;
    if (!accepted && errno == ECONNABORTED) continue;
    if (!accepted && errno == EMFILE && refuse_one(*door)) continue;
    if (!accepted) break;
    starved_since_.reset();
    memory::socket connection(std::move(accepted));
    prepare(connection, shop_.settings.peer_timeout);
    visitor& next =
        visitors_.emplace_back(visitor{door, {std::move(connection), door->secret}, clock::now()});
    shop_.home.watch(next.talk.fd());
    shop_.wake_by(next.since + shop_.settings.connect_timeout);
    try {
      next.talk.send_challenge();
    } catch (const handshake_failure&) {
      turn_away(std::prev(visitors_.end()));
    }
  }
  has_queue_ = true;
  shop_.wake_by(clock::now() + pause_for_descriptors);
  return true;
}

/// A shortage may pass. But ranks wait for each other without end, and must hear if it does not.
bool doorman::refuse_one(const service& door) {
  pollfd queue{door.door.get(), POLLIN, 0}; // Accepting fails even if nobody is waiting.
  if (::poll(&queue, 1, 0) <= 0) return false;
  if (!starved_since_) starved_since_ = clock::now();
  if (clock::now() < *starved_since_ + shop_.settings.connect_timeout) return false;
  reserve_ = {};
  const bool is_refused =
      static_cast<bool>(memory::descriptor(::accept4(queue.fd, nullptr, nullptr, SOCK_CLOEXEC)));
  reserve_ = memory::descriptor(::eventfd(0, EFD_CLOEXEC));
  if (!is_refused) return false;
  shop_.connections_rejected.add();
  shop_.home.warn_of_shortage("a peer is turned away: Too many open files");
  return true;
}

bool doorman::make_room() {
  if (visitors_.size() == max_visitors && visitors_.front().since + grace <= clock::now()) {
    attend_to(visitors_.begin()); // It may be this side that has been slow.
    if (visitors_.size() == max_visitors) turn_away(visitors_.begin());
  }
  return visitors_.size() < max_visitors;
}

void doorman::attend_to(std::list<visitor>::iterator next) {
  std::optional<claim> claimed;
  try {
    claimed = next->talk.await_claim();
  } catch (const handshake_failure&) {
    return turn_away(next);
  }
  if (!claimed) return;
  shop_.home.unwatch(next->talk.fd()); // First, since its next owner may close it at any time.
  try {
    receive_(next->door, next->talk, *claimed);
  } catch (const handshake_failure&) {
    shop_.connections_rejected.add();
  }
  visitors_.erase(next);
}

void doorman::turn_away(std::list<visitor>::iterator unwanted) {
  shop_.connections_rejected.add();
  shop_.home.unwatch(unwanted->talk.fd());
  visitors_.erase(unwanted);
}

void doorman::close() {
  for (const auto& each : std::exchange(doors_, {})) {
    shop_.home.unwatch(each->door.get());
    ::shutdown(each->door.get(), SHUT_RDWR);
  }
  for (const visitor& each : std::exchange(visitors_, {})) shop_.home.unwatch(each.talk.fd());
}

} // namespace herald::transport::tcp
