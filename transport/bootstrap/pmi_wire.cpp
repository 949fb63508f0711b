#include "transport/bootstrap/pmi_wire.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include <fmt/core.h>

#include "memory/os/descriptor.hpp"

namespace herald::transport::pmi {
namespace {

constexpr std::size_t length_bytes = 6;

} // namespace

std::optional<int> parse_integer(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char each : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(each));
  return text;
}

std::string from_hex(std::string_view text) {
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    unsigned char value = 0;
    if (text.size() < 2 ||
        std::from_chars(text.data(), &text[1] + 1, value, 16).ptr != &text[1] + 1)
      throw std::runtime_error("a PMI value is not hexadecimal");
    bytes += static_cast<char>(value);
  }
  return bytes;
}

std::optional<std::string_view> line::find(std::string_view key) const {
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(separator_));
    if (word.starts_with(key) && word.substr(key.size()).starts_with('=')) {
      return word.substr(key.size() + 1);
    }
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
  }
  return std::nullopt;
}

bool line_reader::fill(int fd) {
  std::array<char, max_line_bytes> chunk;
  const ssize_t bytes =
      memory::uninterrupted([&] { return ::read(fd, chunk.data(), chunk.size()); });
  if (bytes <= 0) return false;
  pending_.append(chunk.data(), static_cast<std::size_t>(bytes));
  return true;
}

std::optional<line> line_reader::next(version form) {
  if (form == version::two) return next_counted();
  const std::size_t end = pending_.find('\n');
  if (std::min(end, pending_.size()) > max_line_bytes) {
    throw std::runtime_error("a PMI line is longer than 4096 bytes");
  }
  if (end == std::string::npos) return std::nullopt;
  line result(pending_.substr(0, end));
  pending_.erase(0, end + 1);
  return result;
}

std::optional<line> line_reader::next_counted() {
  if (pending_.size() < length_bytes) return std::nullopt;
  std::string digits = pending_.substr(0, length_bytes);
  std::erase(digits, ' '); // Launchers pad on either side.
  const auto length = static_cast<std::size_t>(parse_integer(digits).value_or(-1));
  if (length > max_line_bytes)
    throw std::runtime_error("a PMI-2 line does not start with a length of up to 4096 bytes");
  if (pending_.size() < length_bytes + length) return std::nullopt;
  line result(pending_.substr(length_bytes, length), version::two);
  pending_.erase(0, length_bytes + length);
  return result;
}

bool send_line(int fd, std::string text, version form) {
  text =
      form == version::one ? text + '\n' : fmt::format("{:<{}}{}", text.size(), length_bytes, text);
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t bytes =
        memory::uninterrupted([&] { return ::send(fd, rest.data(), rest.size(), MSG_NOSIGNAL); });
    if (bytes < 0) return false;
    rest.remove_prefix(static_cast<std::size_t>(bytes));
  }
  return true;
}

/// A Unix socket takes so little either whole or not at all.
bool try_send_line(int fd, const std::string& text) {
  const std::string whole = text + '\n';
  return ::send(fd, whole.data(), whole.size(), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

} // namespace herald::transport::pmi
