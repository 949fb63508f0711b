#include "transport/tcp/stream.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

namespace herald::transport::tcp {
namespace {

/// Above this size a payload is worth a system call of its own, to spare a copy.
constexpr std::size_t copy_limit_bytes = 8 << 10;

/// The most that gathers before it is sent, and the most that is packed for one frame.
constexpr std::size_t gather_bytes = 64 << 10;

/// How far a read into a destination goes on into the scratch memory, to find the next prefix.
constexpr std::size_t look_ahead_bytes = 512;

template <class Part>
ssize_t transfer(ssize_t (*call)(int, Part*, int), int fd, int flags,
                 std::span<const std::byte> first, std::span<const std::byte> second) {
  std::array parts{iovec{const_cast<std::byte*>(first.data()), first.size()},
                   iovec{const_cast<std::byte*>(second.data()), second.size()}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return call(fd, &message, flags);
}

} // namespace

post_result stream_writer::write(const frame_header& header, const memory::buffer& payload,
                                 std::size_t offset) {
  if (blocked_ || error_ != 0) return {};
  const std::size_t left = payload.size - offset;
  const bool in_place = payload.contiguous() && left > copy_limit_bytes;
  const std::size_t bytes = std::min(left, in_place ? max_frame_bytes : gather_bytes);
  append({header, static_cast<std::uint32_t>(bytes), prefix::kind::frame});
  if (in_place) {
    send({payload.base + offset, bytes});
  } else {
    std::vector<std::byte>& held = gathered();
    held.resize(held.size() + bytes);
    payload.read(offset, held.data() + held.size() - bytes, bytes);
    if (held.size() >= gather_bytes) send({});
  }
  return {true, bytes};
}

void stream_writer::append(const prefix& start) {
  const auto raw = std::as_bytes(std::span(&start, 1));
  gathered().insert(gathered().end(), raw.begin(), raw.end());
}

void stream_writer::send(std::span<const std::byte> more) {
  if (tls_ != nullptr) {
    tls_->encrypt(unencrypted_, buffer_);
    tls_->encrypt(std::exchange(more, {}), buffer_);
    unencrypted_.clear();
    if (tls_->trouble()) ::shutdown(fd_, SHUT_RDWR);
  }
  const auto held = std::span(buffer_).subspan(sent_);
  const ssize_t result = more.empty() ? ::send(fd_, held.data(), held.size(), MSG_NOSIGNAL)
                                      : transfer(::sendmsg, fd_, MSG_NOSIGNAL, held, more);
  if (result < 0 && errno != EAGAIN) {
    error_ = errno;
    ::shutdown(fd_, SHUT_RDWR); // So the reader ends the link, after what has come.
  }
  context_.writes.add();
  const std::size_t all = held.size() + more.size();
  const std::size_t taken =
      error_ != 0 ? all : static_cast<std::size_t>(std::max<ssize_t>(result, 0));
  blocked_ = taken < all;
  if (taken < held.size()) {
    sent_ += taken;
  } else {
    more = more.subspan(taken - held.size());
    buffer_.clear();
    sent_ = 0;
  }
  buffer_.insert(buffer_.end(), more.begin(), more.end());
}

std::size_t stream_reader::read(scratch& space) {
  if (ending_) return 0;
  if (stalled_) return deliver(std::exchange(rest_, {}));

  std::span<std::byte> destination;
  if (left_ > look_ahead_bytes) destination = context_.home.destination(from_, header_);
  destination = destination.first(std::min(destination.size(), left_));
  const std::size_t kept = rest_.size();
  auto room = std::span(space).subspan(kept);
  if (!destination.empty()) room = room.first(look_ahead_bytes);
  const std::size_t got = tls_ != nullptr ? decrypt(destination, room) : receive(destination, room);
  if (got == 0) return 0;
  landed_ = destination.first(std::min(destination.size(), got));
  context_.read_in_place_bytes.add(landed_.size());
  std::ranges::copy(rest_, space.begin());
  rest_.clear();
  return deliver(std::span(space).first(kept + got - landed_.size()));
}

std::size_t stream_reader::receive(std::span<std::byte> destination, std::span<std::byte> room) {
  const ssize_t result = destination.empty() ? ::recv(fd_, room.data(), room.size(), 0)
                                             : transfer(::recvmsg, fd_, 0, destination, room);
  if (result > 0) return static_cast<std::size_t>(result);
  if (result == 0 || errno != EAGAIN) end_with_error(result == 0 ? ECONNRESET : errno);
  return 0;
}

std::size_t stream_reader::decrypt(std::span<std::byte> destination, std::span<std::byte> room) {
  std::size_t got = 0;
  do {
    got += tls_->read(got < destination.size() ? destination.subspan(got)
                                               : room.subspan(got - destination.size()));
  } while (got < destination.size() + room.size() && tls_->has_more() && !tls_->trouble());
  if (const auto& trouble = tls_->trouble(); got == 0 && trouble) {
    ending_ = {false, trouble->cause};
    if (trouble->hung_up || trouble->error != 0)
      end_with_error(trouble->hung_up ? ECONNRESET : trouble->error);
  }
  return got;
}

void stream_reader::end_with_error(int error) {
  ending_ = {false, error == ECONNRESET ? "its process ended"
                    : error == ETIMEDOUT || error == EHOSTUNREACH
                        ? silent_host
                        : std::generic_category().message(error)};
}

std::size_t stream_reader::deliver(bytes input) {
  std::size_t pieces = 0;
  stalled_ = false;
  if (!landed_.empty() && deliver_piece(landed_)) {
    landed_ = {};
    ++pieces;
  }
  while (!stalled_) {
    if (left_ != 0) {
      const bytes piece = input.first(std::min(left_, input.size()));
      if (piece.empty() || !deliver_piece(piece)) break;
      input = input.subspan(piece.size());
      ++pieces;
      continue;
    }
    prefix next{};
    if (input.size() < sizeof next) break;
    std::memcpy(&next, input.data(), sizeof next);
    if (next.what != prefix::kind::frame || next.bytes > max_frame_bytes) {
      end_with(next);
      return pieces;
    }
    header_ = next.header;
    if (next.bytes > whole_payload_bytes) {
      left_ = next.bytes;
      input = input.subspan(sizeof next);
      continue;
    }
    if (input.size() < sizeof next + next.bytes) break;
    stalled_ = !context_.home.deliver(from_, header_, input.subspan(sizeof next, next.bytes));
    if (stalled_) break;
    input = input.subspan(sizeof next + next.bytes);
    ++pieces;
  }
  rest_.assign(input.begin(), input.end());
  return pieces;
}

bool stream_reader::deliver_piece(bytes piece) {
  stalled_ = !context_.home.deliver(from_, header_, piece);
  if (!stalled_) left_ -= piece.size();
  return !stalled_;
}

void stream_reader::end_with(const prefix& last) {
  has_paused_ = last.what == prefix::kind::pause;
  if (has_paused_ || last.what == prefix::kind::goodbye) {
    ending_ = {true, "it has closed"};
    return;
  }
  context_.connections_rejected.add();
  ending_ = {false, "it sent a malformed frame"};
}

} // namespace herald::transport::tcp
