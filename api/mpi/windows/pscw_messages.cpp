#include "api/mpi/windows/pscw_messages.hpp"

#include "api/mpi/common/library.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi::windows {

/// Only a window that the program has left in an epoch still has any.
pscw_messages::~pscw_messages() {
  cancel();
}

void pscw_messages::cancel() {
  for (actors::operation& each : messages_) core().cancel_if_pending(each);
  for (const actors::operation& each : messages_) core().wait_for(current_call, each);
  messages_.clear();
}

void pscw_messages::send(const actors::communicator& core_comm, int to, meaning what) {
  actors::operation& message = messages_.emplace_back();
  message.kind = actors::action::send_urgent;
  core_comm.aim(message, to, static_cast<std::uint64_t>(what));
  core_comm.guard(message);
  core().start(message);
}

void pscw_messages::expect(const actors::communicator& core_comm, int from, meaning what) {
  actors::operation& message = messages_.emplace_back();
  message.kind = actors::action::receive;
  core_comm.expect(message, from, static_cast<std::uint64_t>(what), 0);
  core_comm.guard(message);
  core().start(message);
}

bool pscw_messages::test() {
  const auto pending = std::ranges::find_if_not(messages_, &actors::operation::settled);
  if (pending != messages_.end()) core().poll({current_call, *pending});
  return std::all_of(pending, messages_.end(), std::mem_fn(&actors::operation::settled));
}

void pscw_messages::finish() {
  std::optional<failure> first;
  for (const actors::operation& each : messages_) {
    if (!core().wait_for(current_call, each)) fail_halted();
    if (!first && each.result != actors::outcome::success) first = failure_of(each);
  }
  messages_.clear();
  if (first) throw failure(*first);
}

} // namespace herald::mpi::windows
