#include "actors/protocols/rma/lock_queues.hpp"

#include <algorithm>

namespace herald::actors {

void lock_queues::ask(const exposure& part, std::size_t index, lock_mode mode, bool overtakes,
                      int rank, const return_address& asker) {
  const auto place =
      queues_.try_emplace({part.key.load(), index}, wait_queue{&part.control->lock(index)}).first;
  wait_queue& queue = place->second;
  const bool passes = overtakes && clock_.now() < queue.closes_at;
  queue.line.insert(passes ? queue.line.begin() : queue.line.end(),
                    {mode, overtakes && !passes, rank, asker});
  if (overtakes && !passes) queue.opens_at = std::min(queue.opens_at, clock_.now() + queue.period);
  ++waiting_;
  pass_on(place);
}

time_point lock_queues::next_deadline() const {
  time_point next = never;
  for (const auto& [name, queue] : queues_) next = std::min(next, queue.opens_at);
  return next;
}

void lock_queues::let_sharers_pass() {
  const time_point now = clock_.now();
  for (auto next = queues_.begin(); next != queues_.end();) {
    const auto place = next++;
    wait_queue& queue = place->second;
    if (now < queue.opens_at) continue;
    std::ranges::stable_partition(queue.line, &waiter::may_overtake);
    for (waiter& each : queue.line) each.may_overtake = false;
    queue.opens_at = never;
    queue.closes_at = now + queue.period;
    queue.period *= 2;
    pass_on(place);
  }
}

bool lock_queues::give_back(const exposure& part, std::size_t index, lock_mode mode) {
  if (!part.control->lock(index).give_back(mode)) return false;
  if (const auto place = queues_.find({part.key.load(), index}); place != queues_.end())
    pass_on(place);
  return true;
}

void lock_queues::pass_on(queue_map::iterator place) {
  wait_queue& queue = place->second;
  for (; !queue.line.empty(); queue.line.pop_front(), --waiting_) {
    const waiter& first = queue.line.front();
    if (queue.lock->take_for_queue(first.mode, first.rank, queue.line.size() > 1)) {
      if (first.mode == lock_mode::exclusive) {
        queue.period = first_period;
        queue.closes_at = {};
      }
      answer_(first.address, outcome::success, 0);
    } else if (queue.lock->is_in_doubt()) {
      answer_(first.address, outcome::peer_failed, culprits_[place->first]);
    } else {
      return;
    }
  }
  queue.lock->end_queue();
  queues_.erase(place);
}

void lock_queues::dismiss(const exposure& part) {
  const auto first = queues_.lower_bound({part.key.load(), 0});
  const auto end = queues_.lower_bound({part.key.load() + 1, 0});
  for (auto queue = first; queue != end; ++queue) {
    for (const waiter& each : queue->second.line) answer_(each.address, outcome::released, 0);
    waiting_ -= queue->second.line.size();
  }
  queues_.erase(first, end);
  culprits_.erase(culprits_.lower_bound({part.key.load(), 0}),
                  culprits_.lower_bound({part.key.load() + 1, 0}));
}

void lock_queues::on_failure(const exposure& part, int rank) {
  for (std::size_t index = 0; index < part.locks; ++index) {
    if (part.control->lock(index).doubt_for(rank)) culprits_[{part.key.load(), index}] = rank;
  }
  const auto end = queues_.lower_bound({part.key.load() + 1, 0});
  for (auto next = queues_.lower_bound({part.key.load(), 0}); next != end;) {
    const auto queue = next++;
    waiting_ -=
        std::erase_if(queue->second.line, [&](const waiter& each) { return each.rank == rank; });
    pass_on(queue);
  }
}

} // namespace herald::actors
