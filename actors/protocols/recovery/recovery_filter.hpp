#pragma once

#include <set>

#include "actors/protocols/recovery/collective_abort.hpp"
#include "actors/protocols/recovery/messages.hpp"

namespace herald::actors {

/// What revocations and the failures of third parties do to one request handler's operations and
/// messages. Until the first of either, it sees only receives from any source.
class recovery_filter final : public extension {
public:
  /// `keeps_going` says that the job is meant to outlive a rank that fails.
  recovery_filter(const host& handler, const communicator_table& communicators, peer_id self,
                  bool keeps_going)
      : extension(handler),
        communicators_(communicators),
        keeps_going_(keeps_going),
        aborts_(host_, communicators, self) {}

  void handle(const context_revoked& message);
  void handle(const announce_failures& message);

  bool before_start(operation& work) override;
  const peer_failure* obstacle_to(const operation& receive) override;
  bool intercepts(peer_id /*from*/, const envelope& label) const override {
    return communicators_.voids(label);
  }
  void on_intercepted(held_message& message) override {
    host_.receives.dismiss(message, outcome::revoked);
  }
  bool on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void on_peer_lost(const peer_lost& news) override;
  void on_failures_changed(const failures_changed& news) override;
  void resume() override { aborts_.answer_queries(); }

private:
  const peer_failure* unacknowledged_failure(const operation& receive) const;
  const peer_failure* watch_other_jobs(const operation& receive);
  void announce_failed_ranks();

  const communicator_table& communicators_;
  const bool keeps_going_;
  collective_abort aborts_;
  std::set<std::uint64_t> watched_; ///< Contexts across jobs, looked into since the last loss.
  std::vector<const peer_failure*> unannounced_;
  bool announces_failures_ = false;
};

} // namespace herald::actors
