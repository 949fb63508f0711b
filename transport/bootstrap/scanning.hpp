#pragma once

// Reading launchers' notations. Each `take` removes what it has found from the front of the text.

#include <charconv>
#include <string_view>

namespace herald::transport {

/// Keeps a corrupt repeat count from taking all memory.
inline constexpr std::size_t max_nodes = 1'000'000;

inline bool take(std::string_view& text, std::string_view expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(expected.size());
  return true;
}

inline bool take(std::string_view& text, unsigned& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text = {end, text.end()};
  return error == std::errc();
}

} // namespace herald::transport
