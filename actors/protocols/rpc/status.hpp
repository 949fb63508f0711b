#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "actors/operations/outcome.hpp"

namespace herald::actors::rpc {

/// How a call has ended. The numbers are those of the C++ interface's `errc`.
enum class status : std::uint8_t {
  ok = 0,
  invalid_argument = 1,
  cancelled = 6,
  timed_out = 7,
  peer_closed = 8,
  no_resources = 12,
  no_such_handler = 13,
  handler_failed = 14,
  overloaded = 15,
  rejected = 16,
  out_of_bounds = 18,
  unavailable = 22,
  too_large = 23,
  end_of_stream = 24,

  first_of_handlers = 32, ///< From here on, a handler has chosen the code and the text.
};

struct named_status {
  status code;
  std::string_view name;
};

constexpr status handlers_status(int offset) {
  return static_cast<status>(static_cast<int>(status::first_of_handlers) + offset);
}

/// Those that a reply may carry.
inline constexpr std::array reply_statuses{named_status{status::cancelled, "cancelled"},
                                           named_status{status::timed_out, "timed_out"},
                                           named_status{status::peer_closed, "peer_closed"},
                                           named_status{status::no_resources, "no_resources"},
                                           named_status{status::no_such_handler, "no_such_handler"},
                                           named_status{status::handler_failed, "handler_failed"},
                                           named_status{status::overloaded, "overloaded"},
                                           named_status{status::out_of_bounds, "out_of_bounds"},
                                           named_status{status::unavailable, "unavailable"},
                                           named_status{status::too_large, "too_large"},
                                           named_status{handlers_status(0), "bad_request"},
                                           named_status{handlers_status(1), "not_found"},
                                           named_status{handlers_status(2), "already_exists"},
                                           named_status{handlers_status(3), "permission_denied"},
                                           named_status{handlers_status(4), "unauthenticated"},
                                           named_status{handlers_status(5), "failed_precondition"},
                                           named_status{handlers_status(6), "aborted"},
                                           named_status{handlers_status(7), "resource_exhausted"},
                                           named_status{handlers_status(8), "unimplemented"},
                                           named_status{handlers_status(9), "internal"},
                                           named_status{handlers_status(10), "data_loss"}};

/// What an operation is told of a call's end.
struct ending {
  status code = status::ok;
  std::string text{};
  const peer_failure* failure = nullptr; ///< If set, it takes the place of the other two.
};

} // namespace herald::actors::rpc
