#include "actors/client/checkpoint/writer.hpp"

#include <fmt/core.h>

#include "actors/client/checkpoint/folder.hpp"

namespace herald::actors::checkpoint {

bool writer::suits(const communicator& comm) const {
  const unsigned size = runtime_.job().place().size;
  if (comm.is_inter() || static_cast<unsigned>(comm.members.size()) != size) return false;
  for (int rank = 0; rank < comm.members.size(); ++rank) {
    if (comm.members.peer(rank).index >= size) return false;
  }
  return true;
}

std::shared_ptr<const procedure> writer::start(recording log,
                                               const std::filesystem::path& directory,
                                               std::string state, operation& receipt) {
  const std::scoped_lock lock(mutex_);
  if (worker_.joinable()) worker_.join();
  if (!everyone_) {
    runtime_.identity_page().set_one_caller(
        false); // Or a wait for the disk would pass for a deadlock.
    const communicator world = runtime_.world();
    everyone_ =
        runtime_.establish({world.members, world.rank, own_context::checkpoints}, "checkpoints");
  }
  const auto begun = std::make_shared<procedure>(
      runtime_, *everyone_, std::move(log), std::move(state), std::make_unique<folder>(directory));
  runtime_.issue(receipt);
  const auto see_through = [&runtime = runtime_, begun, &receipt] {
    for (; begun->awaited() != nullptr; begun->advance()) {
      if (!runtime.wait_for("checkpoint", *begun->awaited())) return;
    }
    runtime.redeem(receipt);
  };
  try {
    worker_ = runtime_.start_thread("herald-save", see_through);
  } catch (const std::system_error&) {
    see_through(); // The others count on this rank now.
  }
  return begun;
}

void writer::finish() {
  const std::scoped_lock lock(mutex_);
  if (worker_.joinable()) worker_.join();
}

void writer::expect_notice(operation& probe) {
  probe.kind = action::probe;
  probe.data = {};
  probe.match = {{own_context::checkpoint_notices, 0, any_source}, 0};
}

/// No message arrives again until all ranks have their parts, and no rank goes on until all have.
std::optional<std::string> writer::restore(const char* call, const communicator& comm,
                                           vote& verdict) {
  if (restart_from_.empty()) return std::nullopt;
  part own;
  verdict.attempt([&] {
    if (is_restored_) throw failure("the job has been restored already");
    const stored_checkpoint found = find_checkpoint(restart_from_);
    if (std::cmp_not_equal(found.label.ranks, comm.members.size())) {
      throw failure(fmt::format("the checkpoint is of {} ranks, and this job has {}",
                                found.label.ranks, comm.members.size()));
    }
    own = found.read(static_cast<std::uint32_t>(comm.rank));
  });
  is_restored_ = true;
  if (!runtime_.perform(call, verdict.prepare(own.label.stamp))) return std::nullopt;
  verdict.count("the ranks have found different checkpoints");
  if (verdict.went_well()) {
    recording log{comm, std::move(own.messages)};
    operation replay;
    runtime_.start(checkpoint_step::replay, log, replay);
    runtime_.wait_for(call, replay);
  }
  if (!runtime_.perform(call, verdict.prepare())) return std::nullopt;
  verdict.count();
  return verdict.went_well() ? std::optional(std::move(own.state)) : std::nullopt;
}

} // namespace herald::actors::checkpoint
