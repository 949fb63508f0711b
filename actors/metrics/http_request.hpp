#pragma once

#include <string>
#include <string_view>

namespace herald::actors {

/// What the start of a client's bytes asks for. A body is never read.
struct http_request {
  enum class state { incomplete, malformed, too_large, complete };

  static constexpr std::size_t max_bytes = 8192;

  static http_request parse(std::string_view bytes);

  state now = state::incomplete;
  std::string method = {};
  std::string path = {}; ///< Without its query.
};

} // namespace herald::actors
