#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <filesystem>
#include <sstream>
#include <vector>

#include "tests/isolation/scenes.hpp"

namespace herald::test::scene {
namespace {

using namespace std::chrono_literals;

constexpr rlim_t few_descriptors = 64;

void limit_descriptors() {
  const rlimit few{few_descriptors, few_descriptors};
  ::setrlimit(RLIMIT_NOFILE, &few);
}

std::vector<int> take_descriptors(int spare) {
  limit_descriptors();
  std::vector<int> taken;
  for (int fd = 0; (fd = ::open("/dev/null", O_RDONLY)) >= 0;) taken.push_back(fd);
  for (; spare > 0; --spare, taken.pop_back()) ::close(taken.back());
  return taken;
}

std::jthread close_soon(std::vector<int> taken) {
  return std::jthread([taken = std::move(taken)] {
    std::this_thread::sleep_for(150ms);
    for (const int fd : taken) ::close(fd);
  });
}

/// Tells of rank 0's shortage with no message and no descriptor.
void meet_at_shortage() {
  if (rank == 0) std::filesystem::create_directory("short");
  while (!std::filesystem::exists("short")) std::this_thread::sleep_for(1ms);
}

} // namespace

/// The argument is how many descriptors rank 0 has left, and what it does then.
void outlast_a_shortage() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  int spare = 0;
  std::string work;
  std::istringstream(argument) >> spare >> work;
  std::vector<int> taken = rank == 0 ? take_descriptors(spare) : std::vector<int>();
  meet_at_shortage();
  const std::jthread relief = close_soon(std::move(taken));
  if (work == "send") {
    for (int other = 1; rank == 0 && other < size; ++other) send_word(other);
    if (rank != 0) receive_word(0);
  } else if (work == "receive") {
    for (int other = 1; rank == 0 && other < size; ++other) receive_word(MPI_ANY_SOURCE);
    if (rank != 0) send_word(0);
  }
}

/// The same, but the ranks have links already, and then make a shared window.
void share_through_a_shortage() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Barrier(MPI_COMM_WORLD);
  const int short_rank = argument == "first" ? 0 : size - 1;
  const std::jthread relief =
      close_soon(rank == short_rank ? take_descriptors(0) : std::vector<int>());
  MPI_Win window = MPI_WIN_NULL;
  int* own = nullptr;
  MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
  *own = 100 + rank;
  MPI_Barrier(MPI_COMM_WORLD);
  insist(own[-rank] == 100, "the window is shared");
  MPI_Win_free(&window);
}

/// The argument names the rank that sends. Rank 0 never gets its descriptors back.
void suffer_a_lasting_shortage() {
  if (rank == 0) take_descriptors(0);
  meet_at_shortage();
  const bool sends = rank == std::stoi(argument);
  const int code =
      sends ? MPI_Ssend(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD) : receive_word(1 - rank);
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  text.resize(static_cast<std::size_t>(length));
  say(std::to_string(rank) + ": " + text);
  std::filesystem::create_directory("told" + std::to_string(rank));
  while (!std::filesystem::exists("told" + std::to_string(1 - rank)))
    std::this_thread::sleep_for(1ms);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/// Rank 0 has as many descriptors on their way as it may, just as it first sends.
void exceed_descriptors_in_flight() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  if (rank != 0) return static_cast<void>(receive_word(0));
  limit_descriptors();
  std::vector<int> ends(2);
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
  char carrier = 0;
  iovec data{&carrier, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}; // Of standard input.
  while (::sendmsg(ends[0], &message, 0) == 1) {
  }
  insist(errno == ETOOMANYREFS, "the kernel limits descriptors in flight");
  const std::jthread relief = close_soon(ends);
  send_word(1);
}

} // namespace herald::test::scene
