#include "actors/client/completion/completion_list.hpp"

#include <mutex>
#include <vector>

namespace herald::actors {
namespace {

/// The most completions that one batch runs, so that a flood cannot starve the host's loop.
constexpr std::size_t batch_size = 64;

/// Counts a completion as gone once it has run, even if it throws.
struct count_down {
  std::atomic<std::size_t>& count;
  ~count_down() { --count; }
};

} // namespace

void completion_list::adopt(completion& item) {
  item.home_ = &inbox_;
  if (expected_++ == 0) on_busy();
}

void completion_list::post(completion& item) {
  adopt(item);
  item.deliver();
}

void completion_list::watch(operation& subject, completion& item) {
  if (subject.settled()) return post(item);
  adopt(item);
  wait_for(subject, item);
}

void completion_list::wait_for(operation& subject, completion& item) {
  if (closing_) [[unlikely]]
    core_.cancel_if_pending(subject);
  {
    const std::scoped_lock lock(lock_);
    item.subject_ = &subject;
    waiting_.push_back(item);
  }
  // Once `item` is on its way, this list may be gone at any moment. Its runtime is not.
  core& runtime = core_;
  runtime.watch(subject, item);
  if (runtime.halted()) [[unlikely]]
    memory::ring(runtime.progress().watches().loop_bell());
}

void completion_list::take_ready() {
  const bool halted = core_.halted(); // Read first: after it, no actor delivers any more.
  if (!inbox_.empty()) {
    backlog_ = inbox_.take_all();
  } else if (halted) {
    const std::scoped_lock lock(lock_);
    completion** end = &backlog_;
    for (; completion* item = waiting_.pop_front(); end = &item->next) {
      item->subject_ = nullptr;
      item->next = nullptr;
      *end = item;
    }
  }
}

std::size_t completion_list::run_batch() {
  on_batch();
  std::size_t count = 0;
  is_batch_over_ = false;
  for (std::size_t taken = 0; taken < batch_size && !is_batch_over_ && !core_.inherited();
       ++taken) {
    if (backlog_ == nullptr) take_ready();
    if (backlog_ == nullptr) break;
    completion& item = *std::exchange(backlog_, backlog_->next);
    has_backlog_.store(backlog_ != nullptr, std::memory_order_relaxed);
    if (operation* subject = item.subject_) {
      {
        const std::scoped_lock lock(lock_);
        waiting_.erase(item);
        item.subject_ = nullptr;
      }
      // A late cancellation has yet to be turned down.
      if (item.wanted() && !subject->settled() && !core_.halted()) [[unlikely]] {
        wait_for(*subject, item);
        continue;
      }
    }
    if (operation* next = item.next_subject(); next != nullptr && !core_.halted()) [[unlikely]] {
      wait_for(*next, item);
      continue;
    }
    const count_down gone{expected_};
    if (item.wanted()) ++count;
    item.run();
  }
  return count;
}

std::size_t completion_list::try_run_batch() {
  const sole_runner runner(*this);
  const std::size_t count = runner ? run_batch() : 0;
  if (!core_.inherited()) core_.progress().leave(); // Another thread may be asleep in `drain`.
  return count;
}

void completion_list::run_until(condition done, time_point deadline) {
  while (!done() && !idle()) {
    if (!core_.wait(
            purpose("run"), [&] { return has_ready() || done(); }, deadline) &&
        !core_.halted())
      return;
    run_ready();
  }
}

void completion_list::close() {
  closing_ = true;
  std::vector<operation*> watched;
  {
    const std::scoped_lock lock(lock_);
    for (completion* item = waiting_.front(); item != nullptr; item = waiting_.after(*item)) {
      if (item->wanted()) watched.push_back(item->subject_);
    }
  }
  for (operation* subject : watched) core_.cancel_if_pending(*subject);
  drain();
}

} // namespace herald::actors
