#include "actors/data_server/lock_keeper.hpp"

namespace herald::actors {

void lock_keeper::ask(const exposure& part, std::size_t index, lock_mode mode, bool overtakes,
                      const return_address& asker) {
  const auto queue = queues_.try_emplace({part.key, index}).first;
  std::deque<waiter>& line = queue->second;
  line.insert(overtakes ? line.begin() : line.end(), {mode, asker});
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
    if (!lock.take_for_queue(line.front().mode, line.size() > 1)) return;
    answer_(line.front().address, outcome::success);
  }
  queues_.erase(queue);
}

void lock_keeper::dismiss(const exposure& part) {
  const auto first = queues_.lower_bound({part.key, 0});
  const auto end = queues_.lower_bound({part.key + 1, 0});
  for (auto queue = first; queue != end; ++queue) {
    for (const waiter& each : queue->second) answer_(each.address, outcome::released);
    waiting_ -= queue->second.size();
  }
  queues_.erase(first, end);
}

} // namespace herald::actors
