#include "transport/tcp/inquiry.hpp"

#include <poll.h>

#include <list>

#include "transport/tcp/rank_address.hpp"

namespace herald::transport::tcp {
namespace {

constexpr std::chrono::seconds max_answer_time(5);
constexpr std::size_t max_answer_bytes = std::size_t{1} << 30;

bool await(std::span<pollfd> sockets, clock::time_point deadline) {
  return memory::uninterrupted([&] {
           const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now());
           return left.count() <= 0
                      ? 0
                      : ::poll(sockets.data(), sockets.size(), static_cast<int>(left.count()));
         }) > 0;
}

bool await(int socket, short event, clock::time_point deadline) {
  pollfd entry{socket, event, 0};
  return await({&entry, 1}, deadline);
}

/// Tries all of a rank's addresses at once, and returns the first connection that proves the key.
std::optional<handshake> get_through(const rank_address& rank, clock::time_point deadline,
                                     bool& nobody_there) {
  std::list<handshake> attempts;
  nobody_there = true;
  for (const ip_address& each : rank.addresses) {
    try {
      attempts.emplace_back(dial(each), rank.secret);
    } catch (const std::system_error& failure) {
      nobody_there &= failure.code() == std::errc::connection_refused;
    }
  }
  while (!attempts.empty()) {
    std::vector<pollfd> sockets;
    for (const handshake& each : attempts) sockets.push_back({each.fd(), POLLIN, 0});
    if (!await(sockets, deadline)) break;
    for (auto next = attempts.begin(); next != attempts.end();) {
      try {
        if (next->await_proof()) return std::move(*next);
        ++next;
      } catch (const handshake_failure& failure) {
        nobody_there &= failure.permanent || failure.error == ECONNREFUSED;
        next = attempts.erase(next);
      }
    }
  }
  nobody_there &= attempts.empty();
  return std::nullopt;
}

std::optional<std::string> read_answer(handshake& talk, clock::duration patience) {
  talk.send(connect_request{inquirer, {}});
  do {
    if (!await(talk.fd(), POLLIN, clock::now() + patience)) return std::nullopt;
  } while (!talk.await_reply());

  // The rank is there, and needs a while to look at all of its host's.
  std::string sealed;
  std::array<char, 1 << 16> part;
  while (sealed.size() < max_answer_bytes &&
         await(talk.fd(), POLLIN, clock::now() + max_answer_time)) {
    const ssize_t bytes = ::recv(talk.fd(), part.data(), part.size(), 0);
    if (bytes == 0) return sealed;
    if (bytes < 0 && errno != EAGAIN) break;
    if (bytes > 0) sealed.append(part.data(), static_cast<std::size_t>(bytes));
  }
  return std::nullopt;
}

} // namespace

void answer_inquiry(memory::socket connection, const secret_key& secret, std::string_view text) {
  const std::string sealed = secret.seal(text);
  const clock::time_point deadline = clock::now() + max_answer_time;
  for (std::string_view rest = sealed;
       !rest.empty() && await(connection.get(), POLLOUT, deadline);) {
    const ssize_t bytes = ::send(connection.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (bytes < 0 && errno != EAGAIN) return;
    if (bytes > 0) rest.remove_prefix(static_cast<std::size_t>(bytes));
  }
}

inquiry_result inquire(std::string_view address, clock::duration patience) {
  try {
    const rank_address rank = rank_address::parse(address);
    bool nobody_there = false;
    std::optional<handshake> talk = get_through(rank, clock::now() + patience, nobody_there);
    if (!talk) return {std::nullopt, nobody_there};
    const std::optional<std::string> sealed = read_answer(*talk, patience);
    return {sealed ? rank.secret.unseal(*sealed) : std::nullopt};
  } catch (const handshake_failure&) {
    return {};
  } catch (const std::invalid_argument&) {
    return {}; // It has opened no port.
  }
}

} // namespace herald::transport::tcp
