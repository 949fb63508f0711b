#include "transport/tcp/inquiry.hpp"

#include <poll.h>

#include <list>

#include "transport/tcp/rank_address.hpp"

namespace herald::transport::tcp {
namespace {

constexpr std::chrono::seconds max_answer_time(5);
constexpr std::chrono::seconds max_time_for_stacks(30);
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
      attempts.emplace_back(dial(each), credentials{rank.secret}, tls_session::role::dialer,
                            encryption::always);
    } catch (const std::system_error& failure) {
      nobody_there &= failure.code() == std::errc::connection_refused;
    }
  }
  for (std::vector<pollfd> sockets; sockets.empty() || await(sockets, deadline);) {
    sockets.clear();
    for (auto next = attempts.begin(); next != attempts.end();) {
      try {
        if (next->await_proof()) return std::move(*next);
        sockets.push_back({next->fd(), next->wants_room() ? short{POLLOUT} : short{POLLIN}, 0});
        ++next;
      } catch (const handshake_failure& failure) {
        nobody_there &= failure.details.is_lasting || failure.details.error == ECONNREFUSED;
        next = attempts.erase(next);
      }
    }
    if (attempts.empty()) break;
  }
  nobody_there &= attempts.empty();
  return std::nullopt;
}

bool read_all(const connection& from, std::span<std::byte> into, clock::duration patience) {
  while (!into.empty()) {
    const std::size_t bytes = from.tls->read(into);
    into = into.subspan(bytes);
    if (bytes == 0 && (from.tls->trouble() || !await(from.fd(), POLLIN, clock::now() + patience)))
      return false;
  }
  return true;
}

std::optional<std::string> read_answer(handshake& talk, clock::duration patience,
                                       std::uint32_t as) {
  talk.send(connect_request{as, {}});
  do {
    if (!await(talk.fd(), POLLIN, clock::now() + patience)) return std::nullopt;
  } while (!talk.await_reply());

  // The rank is there, and needs a while to look at all of its host's.
  const connection rank = talk.take_connection();
  std::uint64_t length = 0;
  if (!read_all(rank, std::as_writable_bytes(std::span(&length, 1)),
                as == stack_inquirer ? max_time_for_stacks : max_answer_time) ||
      length > max_answer_bytes)
    return std::nullopt;
  std::string text(length, 0);
  if (!read_all(rank, std::as_writable_bytes(std::span(text)), max_answer_time))
    return std::nullopt;
  return text;
}

} // namespace

void answer_inquiry(const connection& tool, std::string_view text) {
  if (!tool.tls) return; // A tool gives no grounds for that.
  const std::uint64_t length = text.size();
  std::vector<std::byte> records;
  tool.tls->encrypt(std::as_bytes(std::span(&length, 1)), records);
  tool.tls->encrypt(std::as_bytes(std::span(text)), records);
  const clock::time_point deadline = clock::now() + max_answer_time;
  for (std::span rest = records; !rest.empty() && await(tool.fd(), POLLOUT, deadline);) {
    const ssize_t bytes = ::send(tool.fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (bytes < 0 && errno != EAGAIN) return;
    if (bytes > 0) rest = rest.subspan(static_cast<std::size_t>(bytes));
  }
}

inquiry_result inquire(std::string_view address, clock::duration patience, std::uint32_t as) {
  try {
    const rank_address rank = rank_address::parse(address);
    bool nobody_there = false;
    std::optional<handshake> talk = get_through(rank, clock::now() + patience, nobody_there);
    if (!talk) return {std::nullopt, nobody_there};
    return {read_answer(*talk, patience, as)};
  } catch (const handshake_failure&) {
    return {};
  } catch (const std::invalid_argument&) {
    return {}; // It has opened no port.
  }
}

} // namespace herald::transport::tcp
