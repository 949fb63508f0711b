#pragma once

#include <list>

#include "api/tools/mpiexec/event_loop.hpp"
#include "transport/shm/socket.hpp"

namespace herald::launcher {

/// Gives a rank its sockets again, if a wrapper has closed them (see `launcher_sockets.hpp`).
class socket_handover {
public:
  /// Both are empty for one that must not have them.
  struct sockets {
    memory::descriptor pmi;
    memory::descriptor supervisor;
  };
  using source = std::function<sockets(unsigned rank)>;

  explicit socket_handover(source give) : give_(std::move(give)) {}

  /// For `handover_variable`.
  const std::string& address() const { return listener_.address(); }

  void join(round& next);

private:
  using caller = std::optional<transport::shm::link_socket>;

  void accept();
  void answer(caller& line);

  const source give_;
  const transport::shm::listener listener_;
  std::list<caller> callers_;
};

} // namespace herald::launcher
