#pragma once

// A tool's question to a rank on another host. It comes to the rank's ordinary port, proves the
// rank's key, and gives `inquirer` as its rank. The answer is a length and a text, under TLS.

#include <string>

#include "transport/tcp/handshake.hpp"

namespace herald::transport::tcp {

inline constexpr std::uint32_t inquirer = ~0U;
inline constexpr std::uint32_t stack_inquirer = inquirer - 1; ///< It wants the ranks' stacks.

/// Sends the answer. It blocks, for a few seconds at most, and a failure is only the tool's loss.
void answer_inquiry(const connection& tool, std::string_view text);

struct inquiry_result {
  std::optional<std::string> text;
  bool nobody_there = false; ///< Each of the rank's addresses was refused, or is somebody else's.
};

/// Asks the rank whose `transport_info` has `address`, and blocks while it keeps being answered
/// within `patience`.
inquiry_result inquire(std::string_view address, clock::duration patience, std::uint32_t as);

} // namespace herald::transport::tcp
