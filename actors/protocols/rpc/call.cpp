#include "actors/protocols/rpc/call.hpp"

namespace herald::actors::rpc {

/// An error's code goes in the match bits, and its text takes the place of a message.
void conclude(notifier& completions, operation& work, const ending& how) {
  if (how.failure != nullptr) return completions.release(work, *how.failure);
  work.source = 0;
  work.bits = static_cast<std::uint64_t>(how.code);
  work.size = how.text.size();
  if (how.code == status::ok) return completions.release(work);
  work.data = {new std::byte[work.size], work.size};
  std::ranges::copy(std::as_bytes(std::span(how.text)), work.data.base);
  completions.release(work, outcome::call_failed);
}

void deliver(notifier& completions, operation& work, incoming_message& message, int source) {
  work.data = {message.data.release(), message.size};
  work.source = source;
  work.bits = 0;
  work.size = message.size;
  completions.release(work);
}

} // namespace herald::actors::rpc
