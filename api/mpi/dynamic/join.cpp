// Joining the two processes at the ends of a program's own socket.

#include <poll.h>
#include <sys/socket.h>

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"

namespace herald::mpi {
namespace {

/// Comes before each text. Nothing is read beyond one, so the socket is left as it was found.
struct join_head {
  static constexpr std::uint64_t current_version = 0x32'6e'6f'6a'64'6c'72'68; // "hrldjon2"
  static constexpr std::uint64_t max_bytes = 1 << 16;

  std::uint64_t version;
  std::uint64_t bytes;
};

/// Repeats `step` until all has moved, whether or not the socket blocks.
template <class Step>
void move_over_socket(int fd, short event, std::size_t bytes, Step step) {
  for (std::size_t moved = 0; moved < bytes;) {
    const ssize_t more = memory::uninterrupted([&] { return step(moved); });
    if (more == 0) fail(MPI_ERR_OTHER, "the other end of fd has been closed");
    if (more < 0 && errno != EAGAIN)
      fail(MPI_ERR_OTHER, "cannot use fd: {}", std::generic_category().message(errno));
    pollfd ready{fd, event, 0};
    if (more < 0) ::poll(&ready, 1, -1);
    if (more > 0) moved += static_cast<std::size_t>(more);
  }
}

std::string read_from_socket(int fd, std::size_t bytes) {
  std::string text(bytes, '\0');
  move_over_socket(fd, POLLIN, bytes,
                   [&](std::size_t done) { return ::recv(fd, &text[done], bytes - done, 0); });
  return text;
}

std::string swap_over_socket(int fd, const std::string& text) {
  std::string out;
  memory::put(out, join_head{join_head::current_version, text.size()});
  out += text;
  move_over_socket(fd, POLLOUT, out.size(), [&](std::size_t done) {
    return ::send(fd, &out[done], out.size() - done, MSG_NOSIGNAL);
  });
  const auto head =
      memory::record_reader(read_from_socket(fd, sizeof(join_head))).take<join_head>();
  if (head.version != join_head::current_version || head.bytes > join_head::max_bytes)
    fail(MPI_ERR_OTHER, "the other end of fd is not in the MPI_Comm_join of this Herald");
  return read_from_socket(fd, head.bytes);
}

} // namespace

void Comm_join(int fd, MPI_Comm* intercomm) {
  creation_group alone(core().self());
  MPI_Comm& result = required(intercomm, "intercomm") = MPI_COMM_NULL;
  int type = 0;
  socklen_t length = sizeof type;
  if (::getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &length) != 0 || type != SOCK_STREAM)
    fail(MPI_ERR_ARG, "fd is {}, which is no stream socket", fd);
  const communicator& parent = *comm_of(MPI_COMM_SELF);
  core().flush(); // The other may wait for a message that is held back, before it comes here.
  const auto over_socket = [&] { return std::bind_front(swap_over_socket, fd); };
  result = derive(parent, join_groups(alone, 0, over_socket))->handle;
}

} // namespace herald::mpi
