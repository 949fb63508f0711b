#pragma once

// The Process Management Interface, on the wire. Each request and each reply is a line of
// `key=value` words, the first of which is `cmd`. Version 1 puts spaces between the words and a
// newline after them. Version 2 ends each word with `;`, and puts their length first, as six
// characters.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace herald::transport::pmi {

inline constexpr std::size_t max_name_bytes = 256;
inline constexpr std::size_t max_key_bytes = 64;
inline constexpr std::size_t max_value_bytes = 1024;
inline constexpr std::size_t max_line_bytes = 4096;

enum class version { one, two };

/// Parses text that is a decimal integer and nothing else.
std::optional<int> parse_integer(std::string_view text);

/// Makes any bytes fit for a value.
std::string to_hex(std::string_view bytes);

/// Throws `std::runtime_error` if the text is malformed.
std::string from_hex(std::string_view text);

class line {
public:
  explicit line(std::string text, version form = version::one)
      : text_(std::move(text)), separator_(form == version::one ? ' ' : ';') {}

  /// The value of the first word with this key.
  std::optional<std::string_view> find(std::string_view key) const;

  std::string_view command() const { return find("cmd").value_or(""); }
  std::optional<int> integer(std::string_view key) const {
    return parse_integer(find(key).value_or(""));
  }
  const std::string& text() const { return text_; }

private:
  std::string text_;
  char separator_;
};

/// Cuts a byte stream into lines.
class line_reader {
public:
  /// Reads once from `fd`. Returns false at the end of the stream or on an error.
  bool fill(int fd);

  /// Returns the next whole line. Throws `std::runtime_error` past `max_line_bytes`.
  std::optional<line> next(version form = version::one);

private:
  std::optional<line> next_counted();

  std::string pending_;
};

/// Sends a line, adding its newline or its length. Returns false if the other side has gone.
bool send_line(int fd, std::string text, version form = version::one);

/// Sends a short line in version 1's form, if that needs no waiting. Returns whether it has.
bool try_send_line(int fd, const std::string& text);

} // namespace herald::transport::pmi
