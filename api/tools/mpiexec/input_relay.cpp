#include "api/tools/mpiexec/input_relay.hpp"

#include <fcntl.h>

namespace herald::launcher {

input_relay::input_relay(memory::descriptor from, memory::descriptor to)
    : from_(std::move(from)), to_(std::move(to)) {
  ::fcntl(to_.get(), F_SETFL, O_NONBLOCK);
}

void input_relay::join(round& next, std::uint64_t limit) {
  if (!held_.empty()) return next.on_writable(to_.get(), [this] { write(); });
  if (!from_ || taken_ >= limit) return;
  const std::size_t most = std::min<std::uint64_t>(limit - taken_, 64 << 10);
  next.on_readable(from_.get(), [this, most] { read(most); });
}

void input_relay::close_pipe() {
  to_ = {};
  held_.clear();
}

void input_relay::read(std::size_t most) {
  held_.resize(most);
  const ssize_t bytes = ::read(from_.get(), held_.data(), most);
  const bool has_ended = bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR);
  held_.resize(static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)));
  taken_ += has_ended ? 1 : held_.size();
  if (has_ended) from_ = {};
  if (has_ended || !to_) close_pipe();
}

void input_relay::write() {
  const ssize_t bytes = ::write(to_.get(), held_.data(), held_.size());
  if (bytes < 0 && errno != EAGAIN) return close_pipe();
  held_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)));
}

} // namespace herald::launcher
