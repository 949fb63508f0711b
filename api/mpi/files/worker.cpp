#include "api/mpi/files/worker.hpp"

#include "api/mpi/common/library.hpp"

namespace herald::mpi::files {

worker::~worker() {
  std::unique_lock lock(mutex_);
  ending_ = true;
  lock.unlock();
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void worker::add(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable()) {
    // Otherwise `herald why` would take a wait for this thread for a deadlock.
    core().identity_page().set_one_caller(false);
    thread_ = core().start_thread("herald-file", [this] { serve(); });
  }
  jobs_.push_back(std::move(job));
  changed_.notify_all();
}

/// It waits in the core, since peers may need a user's reduction operator that only this thread may
/// run.
void worker::drain() {
  std::unique_lock lock(mutex_);
  const std::size_t goal = finished_ + jobs_.size();
  const auto reached = [&] { return finished_ >= goal; };
  if (reached()) return;
  lock.unlock();
  core().wait(actors::purpose(current_call), reached);
  lock.lock();
  changed_.wait(lock, reached); // In case the runtime has halted.
}

void worker::serve() {
  on_library_thread = true;
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return ending_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    const std::function<void()>& job = jobs_.front();
    lock.unlock();
    job();
    lock.lock();
    jobs_.pop_front();
    ++finished_;
    changed_.notify_all();
    lock.unlock();
    running_core->flush(); // It wakes those who wait there.
    lock.lock();
  }
}

} // namespace herald::mpi::files
