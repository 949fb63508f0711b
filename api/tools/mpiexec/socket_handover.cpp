#include "api/tools/mpiexec/socket_handover.hpp"

#include "transport/bootstrap/launcher_sockets.hpp"

namespace herald::launcher {

namespace shm = transport::shm;

void socket_handover::join(round& next) {
  std::erase_if(callers_, [](const caller& each) { return !each; });
  next.on_readable(listener_.fd(), [this] { accept(); });
  for (caller& each : callers_) next.on_readable(each->fd(), [this, &each] { answer(each); });
}

void socket_handover::accept() {
  try {
    while (caller line = listener_.accept()) callers_.push_back(std::move(line));
  } catch (const std::system_error&) {
    // There is no descriptor for it until another caller has been answered.
  }
}

void socket_handover::answer(caller& line) {
  shm::greeting hello;
  shm::fd_message got;
  const shm::link_socket::state state = line->read_greeting(hello, got);
  if (state == shm::link_socket::state::quiet) return;
  try {
    const sockets given =
        state == shm::link_socket::state::greeted ? give_(hello.sender.index) : sockets();
    transport::handover told{static_cast<bool>(given.pmi), static_cast<bool>(given.supervisor)};
    std::vector<int> files{given.pmi.get(), given.supervisor.get()};
    std::erase(files, -1);
    shm::send_fd_message(line->fd(), shm::bytes_in(told), files);
  } catch (const std::system_error&) {
    // The rank says that it has no socket.
  }
  line.reset();
}

} // namespace herald::launcher
