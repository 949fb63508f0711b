#pragma once

// Version 1 of the Process Management Interface, on the wire: each request and each reply is one
// line of `key=value` words, the first of which is `cmd`.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace herald::transport::pmi {

inline constexpr std::size_t max_name_bytes = 256;
inline constexpr std::size_t max_key_bytes = 64;
inline constexpr std::size_t max_value_bytes = 1024;
inline constexpr std::size_t max_line_bytes = 4096;

/// Parses text that is a decimal integer and nothing else.
std::optional<int> parse_integer(std::string_view text);

class line {
public:
  explicit line(std::string text) : text_(std::move(text)) {}

  /// The value of the first word with this key.
  std::optional<std::string_view> find(std::string_view key) const;

  std::string_view command() const { return find("cmd").value_or(""); }
  std::optional<int> integer(std::string_view key) const {
    return parse_integer(find(key).value_or(""));
  }
  const std::string& text() const { return text_; }

private:
  std::string text_;
};

/// Cuts a byte stream into lines.
class line_reader {
public:
  /// Reads once from `fd`. Returns false at the end of the stream or on an error.
  bool fill(int fd);

  /// Returns the next whole line. Throws `std::runtime_error` past `max_line_bytes`.
  std::optional<line> next();

private:
  std::string pending_;
};

/// Sends a line, adding its newline. Returns false if the other side has gone.
bool send_line(int fd, std::string text);

} // namespace herald::transport::pmi
