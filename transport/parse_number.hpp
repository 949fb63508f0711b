#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace herald::transport {

/// Gives nothing unless the whole text is a decimal number that fits.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

} // namespace herald::transport
