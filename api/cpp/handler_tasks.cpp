#include "api/cpp/handler_tasks.hpp"

namespace herald::detail {
namespace {

constexpr std::size_t max_abandoned_tasks = 4096;
constexpr std::size_t max_abandoned_bytes = 256 << 20; ///< Of their arguments.

} // namespace

void handler_tasks::start(invocation& call, task<> work) {
  bytes_since_sweep_ += call.record().arguments.size;
  if (!is_bounded_ && (tasks_until_sweep_-- == 0 || bytes_since_sweep_ > max_abandoned_bytes / 4))
    end_oldest_abandoned();
  entry& added = running_.emplace_back(*this, call.shared_from_this(), std::move(work));
  added.place = std::prev(running_.end());
  detail::start(added.task, queue_);
  if (added.work.done()) return end(added.place);
  added.task->listeners = &added;
  added.wake = [](waiter& self) {
    const auto& ended = static_cast<entry&>(self);
    ended.home.end(ended.place);
  };
}

/// Destructors may start or end other tasks, so it leaves the list first.
void handler_tasks::end(std::list<entry>::iterator ended) {
  std::list<entry> last;
  last.splice(last.end(), running_, ended);
}

void handler_tasks::clear() {
  while (!running_.empty()) end(running_.begin());
}

void handler_tasks::end_oldest_abandoned() {
  std::size_t tasks = 0;
  std::size_t bytes = 0;
  std::list<entry> doomed;
  for (auto next = running_.end(); next != running_.begin();) {
    const auto each = std::prev(next);
    const rpc::incoming_call& record = each->call->record();
    const bool is_abandoned = record.caller_has_left;
    tasks += is_abandoned ? 1 : 0;
    bytes += is_abandoned ? record.arguments.size : 0;
    if (is_abandoned && (tasks > max_abandoned_tasks || bytes > max_abandoned_bytes)) {
      doomed.splice(doomed.end(), running_, each);
    } else {
      next = each;
    }
  }
  tasks_until_sweep_ = std::max(max_abandoned_tasks, running_.size()) / 4;
  bytes_since_sweep_ = 0;
}

} // namespace herald::detail
