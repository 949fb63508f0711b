#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace herald::mpi::files {

/// Runs jobs in order on a thread of its own, which starts with the first. Any thread may call it.
class worker {
public:
  worker() = default;
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;

  /// Finishes the jobs first.
  ~worker();

  /// The job must not throw.
  void add(std::function<void()> job);

  /// Returns once the jobs that were added before have run.
  void drain();

private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_; ///< The first stays here while it runs.
  std::atomic<std::size_t> finished_{0};
  bool ending_ = false;
  std::thread thread_;
};

} // namespace herald::mpi::files
