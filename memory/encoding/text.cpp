#include "memory/encoding/text.hpp"

#include <array>
#include <bit>
#include <cstdio>

namespace herald::memory {
namespace {

struct character {
  char32_t code;
  std::size_t bytes; ///< 0 if the text starts with no valid one.
};

character first_in(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return {code, code < least[bytes] || code > 0x10ffff || is_surrogate ? 0 : bytes};
}

bool is_obeyed(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string cleaned(std::string_view text, bool for_terminal) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_in(text);
    if (bytes == 0) {
      result += "\xef\xbf\xbd";
    } else if (for_terminal && is_obeyed(code)) {
      std::array<char, 12> spelled{};
      std::snprintf(spelled.data(), spelled.size(), code < 0x100 ? "\\x%02x" : "\\u%04x",
                    static_cast<unsigned>(code));
      result += spelled.data();
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(bytes == 0 ? 1 : bytes);
  }
  return result;
}

} // namespace

std::string valid_utf8(std::string_view text) {
  return cleaned(text, false);
}

std::string printable(std::string_view text) {
  return cleaned(text, true);
}

} // namespace herald::memory
