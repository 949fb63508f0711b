#include "actors/metrics/http_server.hpp"

#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/core.h>

#include "memory/wakeups.hpp"

namespace herald::actors {
namespace {

using namespace std::chrono_literals;

/// Clients use the program's descriptors, and each may hold a copy of the document.
constexpr std::size_t max_clients = 16;

/// For the whole exchange. Prometheus gives up after as long, unless it is told otherwise.
constexpr std::chrono::seconds time_limit = 10s;

/// A document is served for so many times as long as it took to write. A flood of requests then
/// neither takes a core from the program, nor makes a scrape wait for a writing of each.
constexpr int reuse_factor = 5;

constexpr std::chrono::milliseconds pause_for_descriptors = 100ms;

/// True if the call that returned `result` moved bytes, or may yet.
bool still_open(ssize_t result) {
  return result > 0 || (result < 0 && errno == EAGAIN);
}

} // namespace

http_server::http_server(const transport::tcp::address& where, document served)
    : served_(std::move(served)),
      stop_bell_(memory::new_bell()),
      door_(transport::tcp::listen_at(where)) {
  // The kernel keeps connections that have said nothing, so they displace none that has.
  const int seconds = time_limit.count();
  ::setsockopt(door_.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
}

void http_server::stop() const {
  memory::ring(stop_bell_);
  ::shutdown(door_.get(), SHUT_RDWR);
}

void http_server::run() {
  for (;;) {
    const clock::time_point now = clock::now();
    std::erase_if(clients_, [&](const client& each) { return each.deadline <= now; });
    if (stale_at_ <= now) latest_.reset();

    std::vector<pollfd> watched{{stop_bell_.get(), POLLIN, 0},
                                {now < door_rests_until_ ? -1 : door_.get(), POLLIN, 0}};
    for (const client& each : clients_) {
      const short event = each.now == client::stage::being_answered ? POLLOUT : POLLIN;
      watched.push_back({each.connection.get(), event, 0});
    }
    ::poll(watched.data(), watched.size(), milliseconds_to_wait(now));
    if (watched[0].revents != 0) break;

    auto entry = watched.begin() + 2;
    for (auto next = clients_.begin(); next != clients_.end(); ++entry)
      next = entry->revents == 0 || attend_to(*next) ? std::next(next) : clients_.erase(next);
    if (watched[1].revents != 0) admit();
  }
  clients_.clear();
}

int http_server::milliseconds_to_wait(clock::time_point now) const {
  clock::time_point due = clock::time_point::max();
  if (!clients_.empty()) due = clients_.front().deadline;
  if (latest_) due = std::min(due, stale_at_);
  if (now < door_rests_until_) due = std::min(due, door_rests_until_);
  if (due == clock::time_point::max()) return -1;
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(due - now).count());
}

/// Takes one client a round, so each is heard before the next can displace it.
void http_server::admit() {
  memory::descriptor accepted(
      ::accept4(door_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted) {
    if (errno != EAGAIN && errno != ECONNABORTED)
      door_rests_until_ = clock::now() + pause_for_descriptors;
    return;
  }
  if (clients_.size() == max_clients)
    clients_.erase(std::ranges::min_element(clients_, {}, &client::now));
  clients_.push_back({memory::socket(std::move(accepted)), clock::now() + time_limit});
}

bool http_server::attend_to(client& next) {
  return next.now == client::stage::being_answered ? write_answer(next) : read_request(next);
}

bool http_server::read_request(client& next) {
  std::array<char, http_request::max_bytes> bytes;
  const ssize_t count = ::recv(next.connection.get(), bytes.data(), bytes.size(), 0);
  if (count <= 0 || next.now == client::stage::leaving) return still_open(count);
  next.request.append(bytes.data(), static_cast<std::size_t>(count));
  const http_request request = http_request::parse(next.request);
  if (request.now == http_request::state::incomplete) return true;
  prepare_answer(next, request);
  return write_answer(next);
}

void http_server::prepare_answer(client& next, const http_request& request) {
  const auto answer = [&](std::string_view status, std::string_view type, shared_text body) {
    next.head = fmt::format(
        "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n"
        "Connection: close\r\n\r\n",
        status, type, body->size());
    next.body = request.method == "HEAD" ? std::make_shared<std::string>() : std::move(body);
    next.now = client::stage::being_answered;
  };
  const auto refuse = [&](std::string_view status, const std::string& reason) {
    answer(status, "text/plain; charset=utf-8", std::make_shared<std::string>(reason + '\n'));
  };

  if (request.now == http_request::state::too_large)
    return refuse("431 Request Header Fields Too Large", "The request is too long.");
  if (request.now == http_request::state::malformed)
    return refuse("400 Bad Request", "That is no HTTP/1 request.");
  if (request.path != served_.path)
    return refuse("404 Not Found", fmt::format("There is only {}.", served_.path));
  if (request.method != "GET" && request.method != "HEAD")
    return refuse("405 Method Not Allowed", "Use GET or HEAD.");
  try {
    answer("200 OK", served_.media_type, recent_document());
  } catch (const std::exception& failure) {
    refuse("500 Internal Server Error", failure.what());
  }
}

http_server::shared_text http_server::recent_document() {
  if (latest_) return latest_;
  const clock::time_point start = clock::now();
  latest_ = std::make_shared<std::string>(served_.write());
  stale_at_ = start + (clock::now() - start) * reuse_factor;
  return latest_;
}

bool http_server::write_answer(client& next) {
  while (next.bytes_sent < next.head.size() + next.body->size()) {
    const std::string_view rest =
        next.bytes_sent < next.head.size()
            ? std::string_view(next.head).substr(next.bytes_sent)
            : std::string_view(*next.body).substr(next.bytes_sent - next.head.size());
    const ssize_t count = ::send(next.connection.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count <= 0) return still_open(count);
    next.bytes_sent += static_cast<std::size_t>(count);
  }
  // Closing with bytes unread would reset the connection and lose the answer, so the client goes
  // first.
  ::shutdown(next.connection.get(), SHUT_WR);
  next.body.reset();
  next.now = client::stage::leaving;
  return true;
}

} // namespace herald::actors
