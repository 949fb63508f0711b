#include "transport/verbs/completion_queues.hpp"

#include <fcntl.h>

#include <algorithm>

#include "memory/os/descriptor.hpp"

namespace herald::transport::verbs {
namespace {

/// Every poll looks at every queue, so there must be few.
constexpr unsigned queue_growth = 4;

} // namespace

void make_nonblocking(int fd) {
  memory::checked(::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK), "setting up a device");
}

completion_queues::completion_queues(const port& at, unsigned receives)
    : port_(at),
      channel_(own(ibv().create_comp_channel(at.context.get()), "making a completion channel")) {
  make_nonblocking(fd());
  add_queue(queue_growth * receives - 1); // Devices add one, and round up to a power of two.
  reserve(receives);
}

completion_queues::reservation completion_queues::reserve(unsigned entries) {
  auto found =
      std::ranges::find_if(queues_, [&](const queue& each) { return each.room >= entries; });
  if (found == queues_.end()) {
    const auto latest = static_cast<unsigned>(queues_.back().handle->cqe);
    add_queue(std::max(entries, queue_growth * (latest + 1) - 1));
    found = std::prev(queues_.end());
  }
  found->room -= entries;
  return {&*found, entries};
}

void completion_queues::add_queue(unsigned entries) {
  entries = std::min(entries, port_.limits.completion_entries);
  ibv_cq* made =
      ibv().create_cq(port_.context.get(), static_cast<int>(entries), nullptr, channel_.get(), 0);
  arm(queues_.emplace_back(queue{own(made, "making a completion queue"), entries}));
}

void completion_queues::arm(queue& which) {
  which.is_armed = true;
  which.wakes_for_all = all_wanted_;
  has_failed_ |= ibv_req_notify_cq(which.handle.get(), all_wanted_ ? 0 : 1) != 0;
}

void completion_queues::wake_for_all(bool wanted) {
  all_wanted_ = wanted;
  for (queue& each : queues_) {
    if (wanted && !each.wakes_for_all) arm(each);
  }
}

void completion_queues::take_events() {
  ibv_cq* rung = nullptr;
  void* unused = nullptr;
  while (ibv().get_cq_event(channel_.get(), &rung, &unused) == 0) {
    ibv().ack_cq_events(rung, 1); // A queue cannot be destroyed until its events are acknowledged.
    for (queue& each : queues_) each.is_armed &= each.handle.get() != rung;
  }
  // Not in that loop, since some devices ring at once for a queue that is not empty.
  for (queue& each : queues_) {
    if (!each.is_armed) arm(each);
  }
}

} // namespace herald::transport::verbs
