#pragma once

#include "transport/verbs/rail.hpp"

namespace herald::transport::verbs {

/// A queue pair of any kind. It keeps its send queue from overrunning.
///
/// Requests are numbered, and complete in order. So only some ask for a completion, which then
/// stands for all before it. The first failure sticks, and the owner finds it after the poll.
class queue_pair {
public:
  queue_pair(const queue_pair&) = delete;
  queue_pair& operator=(const queue_pair&) = delete;
  virtual ~queue_pair() { dismantle(); }

  pair_role role() const { return resources_.role; }
  rail& home() const { return home_; }
  std::uint32_t number() const { return resources_.handle->qp_num; }

  bool has_completed(std::uint64_t request) const { return completed_ >= request; }
  bool has_completed_all() const { return completed_ == posted_; }

  /// How often the queue of its completions has been seen empty.
  std::uint64_t times_emptied() const { return resources_.reserved.where->times_emptied; }

  bool has_failed() const { return !fault_.empty(); }
  const std::string& cause_of_failure() const { return fault_; }
  void fail(const std::string& cause);
  void fail(const ibv_wc& done);

  // For the rail.
  void on_completion(const ibv_wc& done);
  virtual bool receive(const ibv_wc& /*done*/, std::span<const std::byte> /*contents*/) {
    return true;
  }

  /// When it was first seen to have posted all that it has.
  clock::time_point last_use(clock::time_point now) {
    if (std::exchange(seen_posted_, posted_) != posted_) last_use_ = now;
    return last_use_;
  }

  /// Asks its user to give it back, if that `may_be_recalled`.
  void recall() {
    is_recalled_ = true;
    ask_for_attention();
  }

  bool is_recalled() const { return is_recalled_; }
  bool may_be_recalled = false;

protected:
  /// Throws `std::runtime_error` if the rail is down, or has no room for it.
  queue_pair(rail& home, pair_role role);

  ibv_qp* handle() const { return resources_.handle.get(); }

  /// Stops it for good. What it has received is still delivered.
  void stop();
  void dismantle();

  /// Has the links that use it advanced.
  virtual void ask_for_attention() = 0;

  bool will_complete_all() const { return asked_ == posted_; }

  /// The last two slots are kept for an empty send, and for `ask_for_completion`.
  bool has_room() const { return posted_ - completed_ < depth_ - 2 && !has_failed(); }
  bool has_room_for_empty_send() const {
    return posted_ - completed_ < depth_ - 1 && !has_failed();
  }

  /// Returns the request's number. It asks for a completion if one is due, or it is `awaited`.
  std::uint64_t post(ibv_send_wr& request, bool awaited);

  /// Reports that all requests up to this one have succeeded.
  virtual void on_success(std::uint64_t last) = 0;

private:
  rail& home_;
  const unsigned depth_;
  rail::pair_resources resources_;
  std::uint64_t posted_;
  std::uint64_t asked_; ///< The last request that asked for a completion.
  std::uint64_t completed_;
  std::uint64_t seen_posted_;
  clock::time_point last_use_ = clock::now();
  bool is_recalled_ = false;
  std::string fault_;
};

} // namespace herald::transport::verbs
