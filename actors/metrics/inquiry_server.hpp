#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "actors/kernel/hooks.hpp"
#include "transport/transport.hpp"

namespace herald::actors {

/// Answers tools on other hosts, for all of the job's ranks on this one: a neighbour may be
/// stopped. That means reading /proc and writing to a socket, so each answer has a thread of its
/// own.
class inquiry_server {
public:
  inquiry_server(std::string job, thread_starter start_thread)
      : job_(std::move(job)), start_thread_(std::move(start_thread)) {}
  inquiry_server(const inquiry_server&) = delete;
  inquiry_server& operator=(const inquiry_server&) = delete;
  ~inquiry_server();

  /// Drops the inquiry if too many are under way.
  void answer(const transport::reply_path& reply);

private:
  struct worker {
    std::thread thread;
    std::atomic<bool> done{false};
  };

  const std::string job_;
  const thread_starter start_thread_;
  std::list<worker> workers_;
};

} // namespace herald::actors
