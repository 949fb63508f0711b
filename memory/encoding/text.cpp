#include "memory/encoding/text.hpp"

#include <array>
#include <cstdio>

#include <boost/locale/utf.hpp>

namespace herald::memory {
namespace {

namespace utf = boost::locale::utf;

bool is_obeyed(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string cleaned(std::string_view text, bool for_terminal) {
  std::string result;
  while (!text.empty()) {
    const char* end = text.data();
    const char32_t code = utf::utf_traits<char>::decode(end, text.data() + text.size());
    const bool is_valid = code != utf::illegal && code != utf::incomplete;
    const std::size_t bytes = is_valid ? static_cast<std::size_t>(end - text.data()) : 1;
    if (!is_valid) {
      result += "\xef\xbf\xbd";
    } else if (for_terminal && is_obeyed(code)) {
      std::array<char, 12> spelled{};
      std::snprintf(spelled.data(), spelled.size(), code < 0x100 ? "\\x%02x" : "\\u%04x",
                    static_cast<unsigned>(code));
      result += spelled.data();
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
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
