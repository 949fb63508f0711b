#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "actors/kernel/hooks.hpp"
#include "transport/transport.hpp"

namespace herald::actors {

/// Answers tools. To one on another host it speaks for all of the job's ranks on this one, since a
/// neighbour may be stopped. That means reading /proc, running a program and writing to a socket,
/// so each answer has a thread of its own.
class inquiry_server {
public:
  inquiry_server(std::string job, unsigned rank, thread_starter start_thread);
  inquiry_server(const inquiry_server&) = delete;
  inquiry_server& operator=(const inquiry_server&) = delete;
  ~inquiry_server();

  /// See rank_socket.hpp. It may be empty.
  const memory::descriptor& listener() const { return listener_; }

  // These drop an inquiry if too many are under way.
  void answer(const transport::tool_inquiry& remote);
  void answer_local_tools();

private:
  struct worker {
    std::thread thread;
    std::atomic<bool> done{false};
  };

  void start(std::function<void()> work);

  const std::string job_;
  const thread_starter start_thread_;
  const memory::descriptor listener_;
  std::list<worker> workers_;
};

} // namespace herald::actors
