#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <vector>

#include "actors/collective/reduction.hpp"
#include "actors/communicator.hpp"

namespace herald::actors {

/// One rank's part in a collective operation, as a list of steps for the collective actor.
///
/// Steps start in order. Sends and receives then go on side by side until the next `wait`. The
/// owner builds the list, hands it over, and leaves it alone until it is no longer `running`.
/// A schedule that is used again keeps its memory, so small collectives allocate nothing.
class schedule {
public:
  enum class state { running, needs_caller, done };

  /// Starts the list for the next collective on `team`. Every rank must begin them in the same
  /// order.
  void begin(const communicator& team, const reduction& op = {});

  int rank() const { return team_->rank; }
  int size() const { return team_->members.size(); }
  const reduction& op() const { return op_; }

  void send(const memory::buffer& data, int to) {
    steps_.push_back({step::kind::send, to, {}, data});
  }
  void receive(const memory::buffer& data, int from) {
    steps_.push_back({step::kind::receive, from, data, {}});
  }
  void copy(const memory::buffer& to, const memory::buffer& from) {
    steps_.push_back({step::kind::copy, 0, to, from});
  }
  /// Waits, and then computes `right = left op right`.
  void combine(const memory::buffer& left, const memory::buffer& right) {
    steps_.push_back({step::kind::combine, 0, right, left});
  }
  void wait() { steps_.push_back({step::kind::wait, 0, {}, {}}); }

  /// Memory shaped like `model`, valid until the next `begin`. At most two per collective.
  memory::buffer scratch(const memory::buffer& model);

  state now() const { return state_.load(std::memory_order_acquire); }

  /// For the owner, when the state is `needs_caller`. The schedule must then be handed over again.
  void run_users_code();

  /// Frees large scratch memory, once the schedule is done.
  void trim();

  /// The first error of any step. The rest still run, so that other ranks are not left waiting.
  outcome result() const { return result_; }
  const peer_failure* failure() const { return failure_; }

private:
  friend class collective_actor;

  struct step {
    enum class kind { send, receive, copy, combine, wait } what;
    int rank;
    memory::buffer to;
    memory::buffer from;
  };

  struct block {
    std::unique_ptr<std::byte[]> memory;
    std::size_t bytes = 0;
  };

  void apply(const step& combination) const;

  const communicator* team_ = nullptr;
  std::uint64_t serial_ = 0; ///< The match bits of this collective's messages.
  reduction op_;
  std::vector<step> steps_;
  std::array<block, 2> scratch_;
  std::size_t scratch_used_ = 0;

  // The collective actor's, while it runs.
  operation* receipt_ = nullptr;
  std::size_t next_step_ = 0;
  std::deque<operation> operations_;
  std::size_t started_ = 0;
  std::size_t pending_ = 0;
  outcome result_ = outcome::success;
  const peer_failure* failure_ = nullptr;
  std::atomic<state> state_{state::done};
};

} // namespace herald::actors
