#include "actors/checkpoint/keeper.hpp"

#include <fmt/core.h>

#include "actors/checkpoint/folder.hpp"

namespace herald::actors::checkpoint {

bool keeper::suits(const communicator& team) const {
  const unsigned size = runtime_.job().place().size;
  if (team.is_inter() || static_cast<unsigned>(team.members.size()) != size) return false;
  for (int rank = 0; rank < team.members.size(); ++rank) {
    if (team.members.peer(rank).index >= size) return false;
  }
  return true;
}

std::shared_ptr<const wave> keeper::start(recording log, const std::filesystem::path& directory,
                                          std::string state, operation& receipt) {
  const std::scoped_lock lock(mutex_);
  if (worker_.joinable()) worker_.join();
  if (!everyone_) {
    runtime_.plate().set_one_caller(false); // Or a wait for the disk would pass for a deadlock.
    const communicator world = runtime_.world();
    everyone_ = runtime_.establish({world.members, world.rank, own_context::waves}, "checkpoints");
  }
  const auto begun = std::make_shared<wave>(runtime_, *everyone_, std::move(log), std::move(state),
                                            std::make_unique<folder>(directory));
  runtime_.issue(receipt);
  const auto see_through = [&runtime = runtime_, begun, &receipt] {
    for (; begun->awaited() != nullptr; begun->advance()) {
      if (!runtime.wait_for("checkpoint", *begun->awaited())) return;
    }
    runtime.redeem(receipt);
  };
  try {
    worker_ = runtime_.start_thread("herald-wave", see_through);
  } catch (const std::system_error&) {
    see_through(); // The others count on this rank now.
  }
  return begun;
}

void keeper::finish() {
  const std::scoped_lock lock(mutex_);
  if (worker_.joinable()) worker_.join();
}

void keeper::expect_notice(operation& probe) {
  probe.kind = action::probe;
  probe.data = {};
  probe.match = {{own_context::wave_notices, 0, any_source}, 0};
}

/// No message arrives again until all ranks have their parts, and no rank goes on until all have.
std::optional<std::string> keeper::restore(const char* call, const communicator& team,
                                           poll& verdict) {
  if (restart_from_.empty()) return std::nullopt;
  part own;
  verdict.attempt([&] {
    if (is_restored_) throw failure("the job has been restored already");
    const stored_wave found = find_wave(restart_from_);
    if (std::cmp_not_equal(found.label.ranks, team.members.size())) {
      throw failure(fmt::format("the checkpoint is of {} ranks, and this job has {}",
                                found.label.ranks, team.members.size()));
    }
    own = found.read(static_cast<std::uint32_t>(team.rank));
  });
  is_restored_ = true;
  if (!runtime_.perform(call, verdict.prepare(own.wave.stamp))) return std::nullopt;
  verdict.count("the ranks have found different checkpoints");
  if (verdict.went_well()) {
    recording log{team, std::move(own.messages)};
    operation replay;
    replay.kind = action::replay;
    replay.log = &log;
    runtime_.perform(call, replay);
  }
  if (!runtime_.perform(call, verdict.prepare())) return std::nullopt;
  verdict.count();
  return verdict.went_well() ? std::optional(std::move(own.state)) : std::nullopt;
}

} // namespace herald::actors::checkpoint
