#pragma once

#include "actors/protocols/collective/subgroup.hpp"
#include "transport/shm/segment_relay.hpp"

namespace herald::actors {

/// The steps by which a communicator's ranks pass each other the descriptors of shared memory.
/// Those go over Unix sockets, so ranks need not see each other's processes.
class segment_exchange {
public:
  using relay = transport::shm::segment_relay;

  /// `host` is equal for ranks that share memory, or 0 for one that neither gives nor gets. `file`
  /// is what this rank gives, if it is not null. It must stay open while the steps run.
  segment_exchange(std::uint64_t host, const memory::descriptor* file)
      : relay_(host), file_(file) {}
  segment_exchange(const segment_exchange&) = delete;
  segment_exchange& operator=(const segment_exchange&) = delete;
  ~segment_exchange() = default;

  /// The descriptors can be received after these steps and one more collective, which has to be one
  /// in which every rank waits for all.
  void add_steps(schedule& plan) {
    add_steps(collective::subgroup(plan), [&] { collective::barrier(plan); });
  }

  /// The same among some of the ranks. `add_barrier` adds a collective of that kind too.
  template <class AddBarrier>
  void add_steps(const collective::subgroup& ranks, AddBarrier add_barrier) {
    contacts_.assign(static_cast<std::size_t>(ranks.size), relay_.own());
    ranks.plan.open(schedule::kind::allgather);
    collective::allgather_in(ranks, {memory::buffer::of(contacts_.data(), sizeof(relay::contact)),
                                     sizeof(relay::contact)});
    ranks.plan.call(send_);
    add_barrier();
    ranks.plan.call(forward_);
  }

  /// Shows `take` the descriptors of this host's ranks. A shortage may keep some away.
  void receive(const std::function<void(memory::descriptor)>& take) { relay_.receive(take); }

  /// The first failure at this rank, if any.
  std::error_code failure() const { return relay_.failure(); }

private:
  relay relay_;
  const memory::descriptor* file_;
  std::vector<relay::contact> contacts_;
  const std::function<void()> send_ = [this] { relay_.send(contacts_, file_); };
  const std::function<void()> forward_ = [this] { relay_.forward(); };
};

} // namespace herald::actors
