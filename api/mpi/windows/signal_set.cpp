#include "api/mpi/windows/signal_set.hpp"

#include "api/mpi/library.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi::windows {

/// Only a window that the program has left in an epoch still has any.
signal_set::~signal_set() {
  for (actors::operation& each : messages_) core().cancel_if_pending(each);
  for (const actors::operation& each : messages_) core().wait_for(current_call, each);
}

void signal_set::send(const actors::communicator& team, int to, meaning what) {
  actors::operation& message = messages_.emplace_back();
  message.kind = actors::action::send_urgent;
  team.aim(message, to, static_cast<std::uint64_t>(what));
  core().start(message);
}

void signal_set::expect(const actors::communicator& team, int from, meaning what) {
  actors::operation& message = messages_.emplace_back();
  message.kind = actors::action::receive;
  team.expect(message, from, static_cast<std::uint64_t>(what), 0);
  core().start(message);
}

bool signal_set::test() {
  const auto pending = std::ranges::find_if_not(messages_, &actors::operation::settled);
  if (pending != messages_.end()) core().poll({current_call, *pending});
  return std::all_of(pending, messages_.end(), std::mem_fn(&actors::operation::settled));
}

void signal_set::finish() {
  std::optional<failure> first;
  for (const actors::operation& each : messages_) {
    if (!core().wait_for(current_call, each)) fail_halted();
    if (!first && each.result != actors::outcome::success) first = failure_of(each);
  }
  messages_.clear();
  if (first) throw failure(*first);
}

} // namespace herald::mpi::windows
