// Taking checkpoints, and resuming from one.

#include "api/cpp/operation_state.hpp"
#include "api/start.hpp"

namespace herald {
namespace {

namespace checkpoint = actors::checkpoint;

std::optional<error> obstacle_to_checkpoints(const detail::communicator_state& state) {
  if (std::optional<error> obstacle = obstacle_to_collectives(state)) return obstacle;
  if (state.runtime->checkpoints.suits(state.core_comm)) return std::nullopt;
  return detail::invalid("a checkpoint's communicator must have all ranks of the job");
}

std::optional<error> error_of_poll(const checkpoint::vote& verdict, const actors::core& core) {
  if (verdict.went_well()) return std::nullopt;
  const bool is_loss = verdict.loss().result != actors::outcome::success;
  return error(is_loss ? errc::peer_failed : errc::checkpoint_failed, explain(verdict, core));
}

struct checkpointing final : detail::attachment {
  std::optional<error> conclude(detail::operation_state& finished) override {
    return finished.work.done ? error_of_poll(saving->verdict(), finished.core()) : std::nullopt;
  }

  std::shared_ptr<const checkpoint::procedure> saving;
};

} // namespace

operation<void> communicator::start_checkpoint(std::string_view directory,
                                               std::span<const std::byte> state) const try {
  if (const std::optional<error> refusal = obstacle_to_checkpoints(*state_))
    return detail::refused<void>(state_, *refusal);
  if (directory.empty() || directory.find('\0') != std::string_view::npos)
    return detail::refused<void>(state_, detail::invalid("`directory` is no path"));
  std::string copy(reinterpret_cast<const char*>(state.data()), state.size());
  auto work = std::make_unique<checkpointing>();
  auto* started = new detail::operation_state(state_);
  operation<void> handle = detail::own<void>(started);
  const bool has_receive =
      state_->unseen_receives != 0 || (state_->has_mpi_receive && state_->has_mpi_receive());
  const char* objection = has_receive ? actors::recording::pending_receive : "";
  work->saving = state_->runtime->checkpoints.start({state_->core_comm, {}, objection}, directory,
                                                    std::move(copy), started->work);
  started->extra = std::move(work);
  return handle;
} catch (const std::bad_alloc&) {
  return detail::refused<void>(state_, {errc::no_resources, "there is no memory to copy `state`"});
}

operation<void> communicator::async_checkpoint_notice() const {
  auto* started = new detail::operation_state(state_);
  checkpoint::writer::expect_notice(started->work);
  started->start(obstacle_to_checkpoints(*state_));
  return detail::own<void>(started);
}

result<std::optional<message>> communicator::restore() const {
  if (std::optional<error> refusal = obstacle_to_checkpoints(*state_)) return std::move(*refusal);
  checkpoint::vote verdict(state_->core_comm);
  const std::optional<std::string> saved =
      state_->runtime->checkpoints.restore("restore", state_->core_comm, verdict);
  if (state_->core().halted()) return stopped_error(*state_);
  if (std::optional<error> failure = error_of_poll(verdict, state_->core())) return *failure;
  if (!saved) return std::optional<message>();
  auto bytes = std::make_unique_for_overwrite<std::byte[]>(saved->size());
  std::ranges::copy(std::as_bytes(std::span(*saved)), bytes.get());
  return std::optional(detail::access::make_message({rank(), 0, saved->size()}, std::move(bytes)));
}

} // namespace herald
