#include "actors/data_server/lock_keeper.hpp"

namespace herald::actors {

void lock_keeper::ask(const exposure& part, std::size_t index, lock_mode mode, bool overtakes,
                      int rank, const return_address& asker) {
  const auto queue = queues_.try_emplace({part.key, index}).first;
  std::deque<waiter>& line = queue->second;
  line.insert(overtakes ? line.begin() : line.end(), {mode, rank, asker});
  ++waiting_;
  pass_on(part.control->lock(index), queue);
}

bool lock_keeper::give_back(const exposure& part, std::size_t index, lock_mode mode) {
  fair_lock& lock = part.control->lock(index);
  if (!lock.give_back(mode)) return false;
  if (const auto queue = queues_.find({part.key, index}); queue != queues_.end())
    pass_on(lock, queue);
  return true;
}

void lock_keeper::pass_on(fair_lock& lock, queue_map::iterator queue) {
  for (std::deque<waiter>& line = queue->second; !line.empty(); line.pop_front(), --waiting_) {
    const waiter& first = line.front();
    if (lock.take_for_queue(first.mode, first.rank, line.size() > 1)) {
      answer_(first.address, outcome::success, 0);
    } else if (lock.is_in_doubt()) {
      answer_(first.address, outcome::peer_failed, culprits_[queue->first]);
    } else {
      return;
    }
  }
  lock.end_queue();
  queues_.erase(queue);
}

void lock_keeper::dismiss(const exposure& part) {
  const auto first = queues_.lower_bound({part.key, 0});
  const auto end = queues_.lower_bound({part.key + 1, 0});
  for (auto queue = first; queue != end; ++queue) {
    for (const waiter& each : queue->second) answer_(each.address, outcome::released, 0);
    waiting_ -= queue->second.size();
  }
  queues_.erase(first, end);
  culprits_.erase(culprits_.lower_bound({part.key, 0}), culprits_.lower_bound({part.key + 1, 0}));
}

void lock_keeper::mourn(const exposure& part, int rank) {
  for (std::size_t index = 0; index < part.locks; ++index) {
    if (part.control->lock(index).doubt_for(rank)) culprits_[{part.key, index}] = rank;
  }
  const auto end = queues_.lower_bound({part.key + 1, 0});
  for (auto next = queues_.lower_bound({part.key, 0}); next != end;) {
    const auto queue = next++;
    waiting_ -= std::erase_if(queue->second, [&](const waiter& each) { return each.rank == rank; });
    pass_on(part.control->lock(queue->first.second), queue);
  }
}

} // namespace herald::actors
