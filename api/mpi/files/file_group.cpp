#include "api/mpi/files/file_group.hpp"

#include "api/mpi/collectives/run_schedule.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi::files {

/// This is no MPI_Comm_dup, which would run the program's attribute callbacks.
file_group::file_group(const communicator& parent) {
  const actors::communicator& core_comm = parent.core_comm;
  std::uint64_t context = core_comm.rank == 0 ? core().new_context_for(core_comm.members) : 0;
  mpi::perform(core_comm, actors::schedule::origin::file_open, [&](actors::schedule& plan) {
    actors::collective::broadcast(plan, memory::buffer::of(&context, sizeof context), 0);
  });
  comm_ = new_inner_communicator({core_comm.members, core_comm.rank, context}, parent.policy(),
                                 parent.origin);
  comm_->serves = actors::schedule::origin::file_open;
  name_after("");
}

/// Of a long path, the end says most.
void file_group::name_after(std::string_view path) const {
  constexpr std::size_t most_shown = 100;
  path.remove_prefix(path.size() - std::min(path.size(), most_shown));
  Comm_set_name(comm_->handle, fmt::format("file {}", path).c_str());
}

void file_group::deliver_break() const {
  const std::optional<failure>& cause = broken_.failed();
  if (!cause || !cause->is_mismatch) return broken_.deliver();
  failure named(cause->code, fmt::format("{}: {}", comm_->name, cause->what()));
  named.is_mismatch = true;
  named.caused_by_peer = cause->caused_by_peer;
  throw failure(named);
}

file_group::~file_group() {
  discard_communicator(comm_->handle);
}

void file_group::agree(const deferred_failure& own, const char* name, std::int64_t value) const {
  // The least of the complements gives the greatest value.
  std::array<std::int64_t, 3> lowest{own.failed() ? rank() : size(), value, ~value};
  communicate([&] {
    Allreduce(MPI_IN_PLACE, lowest.data(), lowest.size(), MPI_INT64_T, MPI_MIN, comm_->handle);
  });
  const auto culprit = static_cast<int>(lowest[0]);
  if (culprit == size()) {
    if (lowest[1] != ~lowest[2]) fail(MPI_ERR_NOT_SAME, "{} is not the same on all ranks", name);
    return;
  }
  struct {
    int code;
    std::array<char, MPI_MAX_ERROR_STRING> text;
  } told{};
  if (culprit == rank()) {
    told.code = own.failed()->code;
    std::string_view(own.failed()->what()).copy(told.text.data(), told.text.size() - 1);
  }
  communicate([&] { Bcast(&told, sizeof told, MPI_BYTE, culprit, comm_->handle); });
  own.deliver();
  fail(told.code, "on rank {}: {}", culprit, told.text.data());
}

std::int64_t file_group::least(std::int64_t own) const {
  communicate([&] { Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT64_T, MPI_MIN, comm_->handle); });
  return own;
}

exchange::~exchange() {
  for (actors::operation& each : messages_) {
    if (each.settled()) continue;
    running_core->cancel_if_pending(each);
    running_core->wait_for(current_call, each);
  }
}

exchange& exchange::send(std::span<const std::byte> data, int to, topic about, actors::action how) {
  actors::operation& message = messages_.emplace_back();
  message.kind = how;
  message.data = memory::buffer::of(data.data(), data.size());
  core_comm_.aim(message, to, static_cast<std::uint64_t>(about));
  return start(message, about);
}

exchange& exchange::receive(std::span<std::byte> data, int from, topic about) {
  actors::operation& message = messages_.emplace_back();
  message.kind = actors::action::receive;
  message.data = {data.data(), data.size()};
  core_comm_.expect(message, from, static_cast<std::uint64_t>(about), 0);
  return start(message, about);
}

exchange& exchange::start(actors::operation& message, topic about) {
  if (about >= topic::share_summary) core_comm_.guard(message);
  core().start(message);
  return *this;
}

std::size_t exchange::finish() const {
  std::size_t bytes = 0;
  bool whole = true;
  for (const actors::operation& each : messages_) {
    if (!core().wait_for(current_call, each)) fail_halted();
    if (has_failed(each)) throw failure_of(each);
    if (each.is_send() || !whole) continue;
    bytes += each.size;
    whole = each.size == each.data.size;
  }
  return bytes;
}

} // namespace herald::mpi::files
