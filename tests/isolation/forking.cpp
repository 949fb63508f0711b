#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include <herald/herald.hpp>

#include "tests/isolation/scenes.hpp"

namespace herald::test::scene {
namespace {

using block = std::span<char>;

/// Runs `in_child` in a forked child once `meanwhile` has run here, and gives its result.
bool child_finds(const std::function<bool()>& in_child,
                 const std::function<void()>& meanwhile = {}) {
  std::array<int, 2> leash{};
  insist(::pipe(leash.data()) == 0, "a pipe");
  const pid_t child = ::fork();
  if (child == 0) {
    ::close(leash[1]);
    char nothing = 0;
    ::_exit(::read(leash[0], &nothing, 1) == 0 && in_child() ? 0 : 1);
  }
  if (meanwhile) meanwhile();
  for (const int end : leash) ::close(end);
  int status = -1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

block allocate(std::size_t bytes) {
  char* first = nullptr;
  insist(MPI_Alloc_mem(static_cast<MPI_Aint>(bytes), MPI_INFO_NULL, &first) == 0, "MPI_Alloc_mem");
  return {first, bytes};
}

block part_of(MPI_Win window, int owner) {
  char* first = nullptr;
  MPI_Aint bytes = 0;
  int unit = 0;
  MPI_Win_shared_query(window, owner, &bytes, &unit, &first);
  return {first, static_cast<std::size_t>(bytes)};
}

bool all_hold(const std::vector<block>& blocks, char value) {
  return std::ranges::all_of(
      blocks, [&](block each) { return std::ranges::count(each, value) == std::ssize(each); });
}

void fill_all(const std::vector<block>& blocks, char value) {
  for (const block each : blocks) std::ranges::fill(each, value);
}

/// The numbers of this process's sockets and shared memory files, beyond the standard streams.
std::set<int> sockets_and_segments() {
  std::set<int> found;
  for (const auto& each : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    const std::string target = std::filesystem::read_symlink(each, closed);
    const int fd = std::stoi(each.path().filename());
    if (fd > 2 && (target.starts_with("socket:") || target.starts_with("/memfd:")))
      found.insert(fd);
  }
  return found;
}

} // namespace

void fork_with_shared_memory() {
  constexpr MPI_Aint bytes = 70'001;
  std::array<MPI_Win, 2> windows{};
  void* base = nullptr;
  MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &windows[0]);
  MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &windows[1]);
  const std::vector<block> allocated{allocate(10), allocate(5000), allocate(1 << 20)};
  std::vector<block> all = allocated;
  for (MPI_Win window : windows) {
    for (int owner = 0; owner < size; ++owner) all.push_back(part_of(window, owner));
  }
  const auto fill_together = [&](char value) {
    MPI_Barrier(MPI_COMM_WORLD);
    fill_all(all, value);
    MPI_Barrier(MPI_COMM_WORLD);
  };

  fill_together('a');
  insist(child_finds([&] {
           fill_all(all, 'c');
           const bool has_own =
               all_hold(all, 'c') && child_finds([&] { return all_hold(all, 'c'); });
           for (const block each : allocated) MPI_Free_mem(each.data());
           fill_all({allocate(10), allocate(1 << 20)}, 'c');
           return has_own;
         }),
         "a child keeps what it writes, and may fork, free and allocate");
  MPI_Barrier(MPI_COMM_WORLD);
  insist(all_hold(all, 'a'), "a child's writes stay its own");
  insist(child_finds([&] { return all_hold(all, 'a'); }, [&] { fill_together('b'); }),
         "a parent's later writes stay its own");
  const auto free_all = [&] {
    for (const block each : allocated) MPI_Free_mem(each.data());
    for (MPI_Win& window : windows) MPI_Win_free(&window);
  };
  insist(child_finds([&] { return all_hold(all, 'b'); }, free_all),
         "a child keeps what its parent frees");
}

void fork_with_untouched_memory() {
  constexpr std::size_t bytes = 32 << 20;
  const block large = allocate(bytes);
  const auto page = static_cast<std::size_t>(::getpagesize());
  large[bytes / 2] = 'a';
  insist(::mprotect(&large[bytes / 2], page, PROT_NONE) == 0, "mprotect");
  insist(child_finds([&] {
           std::vector<unsigned char> is_resident(bytes / page);
           ::mincore(large.data(), bytes, is_resident.data());
           ::mprotect(&large[bytes / 2], page, PROT_READ);
           return std::ranges::count(is_resident, 1) < std::ssize(is_resident) / 4 &&
                  large[bytes / 2] == 'a' && large.front() == 0 && large.back() == 0;
         }),
         "a fork copies only the pages that have been touched");
}

void fork_with_sockets() {
  MPI_Barrier(MPI_COMM_WORLD);
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Open_port(MPI_INFO_NULL, port.data());
  const std::string name = "forked-" + std::to_string(::getpid());
  MPI_Publish_name(name.c_str(), MPI_INFO_NULL, port.data());
  std::optional<runtime> second = runtime::start().value();
  std::optional<endpoint> listener =
      second->listen("127.0.0.1:0", {.key = "a key for this test"}).value();
  const std::set<int> parents = sockets_and_segments();
  insist(parents.size() > 5, "the parent has sockets");
  insist(child_finds([&] {
           if (!sockets_and_segments().empty()) return false;
           const int own = ::open("/proc/self/exe", O_RDONLY);
           for (const int fd : parents) ::dup2(own, fd);
           listener.reset();
           second.reset();
           MPI_Finalize();
           const auto all_are_open = [&] {
             return std::ranges::all_of(parents, [](int fd) { return ::fcntl(fd, F_GETFD) >= 0; });
           };
           return all_are_open() && child_finds(all_are_open);
         }),
         "a child has no socket, and may use their numbers");
  insist(works(MPI_Barrier(MPI_COMM_WORLD)), "the parent keeps its links");
}

void fork_amid_other_threads() {
  runtime own = runtime::start().value();
  std::atomic<bool> is_over = false;
  std::thread connecting([&] {
    while (!is_over) {
      const endpoint listener = own.listen("127.0.0.1:0", {.key = "a key for this test"}).value();
      own.async_connect(listener.address(), {.key = "a key for this test"}).wait().value();
    }
  });
  std::thread allocating([&] {
    while (!is_over) region<char>::async_allocate(own.world(), 5000).wait().value();
  });
  for (int round = 0; round < 200; ++round) {
    insist(child_finds([] { return sockets_and_segments().empty(); }),
           "a child has no socket that was being opened or closed");
  }
  is_over = true;
  connecting.join();
  allocating.join();
}

/// Rank 1's child lasts until rank 0 has heard of the death.
void fork_and_die() {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    report(receive_word(1));
    std::filesystem::create_directory("heard");
    return;
  }
  if (::fork() == 0) {
    ::setsid();
    for (const int stream : {1, 2}) ::close(stream);
    for (int look = 0; look < 3000 && !std::filesystem::exists("heard"); ++look) ::usleep(10'000);
    ::_exit(0);
  }
  die();
}

} // namespace herald::test::scene
