#pragma once

// The types that settings have, and how each is read. A parser throws `bad_value`.

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace herald::config {

/// Its message says what would have been accepted.
struct bad_value : std::invalid_argument {
  using invalid_argument::invalid_argument;
};

/// A number with an optional binary unit: `4096`, `64K`, `256MiB`.
std::size_t parse_size(std::string_view text, std::size_t max_bytes);

std::size_t parse_count(std::string_view text);

/// A whole number from `least` to `most`.
unsigned parse_number(std::string_view text, unsigned least, unsigned most);

/// The same, or `auto` for none. After `0x` the digits are hexadecimal.
std::optional<unsigned> parse_number_or_auto(std::string_view text, unsigned most);

/// A number with a unit: `200us`, `1ms`, `5s`. Zero needs none.
std::chrono::nanoseconds parse_duration(std::string_view text);

/// The same, or `auto` for none.
std::optional<std::chrono::nanoseconds> parse_duration_or_auto(std::string_view text);

bool parse_flag(std::string_view text);

/// `off`, a port on loopback, or `host:port`. Returns `host:port`, which is empty for `off`.
std::string parse_listening_address(std::string_view text);

/// Returns the index of `text` among `choices`.
std::size_t parse_choice(std::string_view text, std::span<const std::string_view> choices);

/// Names with commas between them: those to use, or after `^` those to leave out. `all` and an
/// empty text leave out nothing. The names keep their case.
struct name_list {
  explicit name_list(std::string_view text);

  bool excludes = true;
  std::vector<std::string> names;
};

/// Such a list, of names that are known beforehand.
class selection {
public:
  selection() = default;
  selection(std::string_view text, std::span<const std::string_view> names);

  bool allows(std::string_view name) const;
  bool asks_for(std::string_view name) const { return !excludes_ && allows(name); }

private:
  bool excludes_ = true;
  std::vector<std::string_view> named_;
};

} // namespace herald::config
