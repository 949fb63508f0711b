#pragma once

// Users' text may be any bytes. These make it safe to show.

#include <string>
#include <string_view>

namespace herald::memory {

/// Replaces each byte that is no part of valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);

/// The same, and spells out what a terminal would obey: controls as `\x1b`, and marks that change
/// the direction of writing as `\u202e`.
std::string printable(std::string_view text);

} // namespace herald::memory
