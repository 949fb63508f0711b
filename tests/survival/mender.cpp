// mender NAME [ARGUMENT]: an MPI job that recovers from deaths by the ULFM calls.

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <span>
#include <vector>

#include "tests/survival/scene.hpp"

namespace {

using namespace herald::test::scene;

MPI_Comm const world = MPI_COMM_WORLD;
char* program = nullptr;

int size_of(int (*ask)(MPI_Comm, MPI_Group*)) {
  MPI_Group group = MPI_GROUP_NULL;
  int count = -1;
  ask(world, &group);
  MPI_Group_size(group, &count);
  MPI_Group_free(&group);
  return count;
}

/// Rank 1 dies while rank 0 waits for a word from anybody, and for another from rank 2.
void wait_for_anybody() {
  if (rank == 1) die_after(std::chrono::milliseconds(100));
  if (rank == 1) ::pause();
  if (rank == 2) {
    receive_word(0);
    send_word(0);
    return send_word(0);
  }
  std::array words{-1, -1};
  std::array<MPI_Request, 2> both{};
  std::array<MPI_Status, 2> statuses{};
  MPI_Irecv(words.data(), 1, MPI_INT, 2, 0, world, both.data());
  MPI_Irecv(&words[1], 1, MPI_INT, MPI_ANY_SOURCE, 0, world, &both[1]);
  insist(MPI_Waitall(2, both.data(), statuses.data()) == MPI_ERR_IN_STATUS &&
             statuses[0].MPI_ERROR == MPI_ERR_PENDING &&
             statuses[1].MPI_ERROR == MPIX_ERR_PROC_FAILED_PENDING,
         "waiting for all");
  int number = 1;
  insist(
      MPI_Test(&both[1], &number, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING && number == 0,
      "a test");
  insist(MPI_Waitany(2, both.data(), &number, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING &&
             number == 1,
         "waiting for any");
  insist(receive_word(MPI_ANY_SOURCE) == MPIX_ERR_PROC_FAILED, "a blocking receive");
  insist(MPI_Iprobe(MPI_ANY_SOURCE, 0, world, &number, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED,
         "a probe");
  insist(size_of(MPIX_Comm_get_failed) == 1 && size_of(MPIX_Comm_failure_get_acked) == 0, "groups");
  MPIX_Comm_ack_failed(world, 5, &number);
  insist(number == 1 && size_of(MPIX_Comm_failure_get_acked) == 1, "acknowledging");
  send_word(2);
  report(MPI_Waitall(2, both.data(), statuses.data()));
  insist(words == std::array{2, 2}, "the words");
}

/// Four ranks die within a few milliseconds, at seeded times. The rest repeat each step until all
/// have done it, and stop once those have gone.
void iterate() {
  std::mt19937 random(static_cast<unsigned>(std::stoi(argument)));
  std::vector<int> order{0, 1, 2, 3, 4, 5, 6, 7};
  std::ranges::shuffle(order, random);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(world, &comm);
  MPI_Barrier(world);
  for (const int victim : std::span(order).first(4)) {
    const std::chrono::microseconds delay(random() % 8'000);
    if (rank == victim) die_after(delay);
  }
  unsigned checksum = 0;
  int repairs = 0;
  for (int heads = size; heads > size - 4;) {
    int sum = 1;
    int went_well = MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS;
    if (went_well == 0) MPIX_Comm_revoke(comm);
    if (works(MPIX_Comm_agree(comm, &went_well)) && went_well != 0) {
      checksum = 31 * checksum + static_cast<unsigned>(heads = sum);
      continue;
    }
    MPI_Comm left = MPI_COMM_NULL;
    insist(works(MPIX_Comm_shrink(comm, &left)), "shrinking");
    MPI_Comm_free(&comm);
    comm = left;
    ++repairs;
  }
  say("done after " + std::to_string(repairs) + " repairs, with checksum " +
      std::to_string(checksum));
}

void replace_the_dead() {
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Comm_get_parent(&bridge);
  const bool is_new = bridge != MPI_COMM_NULL;
  if (!is_new) {
    if (rank == 0) die();
    if (MPI_Barrier(world) != MPI_SUCCESS) MPIX_Comm_revoke(world);
    MPI_Comm left = MPI_COMM_NULL;
    MPIX_Comm_shrink(world, &left);
    std::string scene = "replace";
    std::array<char*, 2> words{scene.data(), nullptr};
    insist(works(MPI_Comm_spawn(program, words.data(), 1, MPI_INFO_NULL, 0, left, &bridge,
                                MPI_ERRCODES_IGNORE)),
           "spawning");
  }
  MPI_Comm whole = MPI_COMM_NULL;
  MPI_Intercomm_merge(bridge, is_new, &whole);
  MPI_Comm_set_errhandler(whole, MPI_ERRORS_RETURN);
  int flag = is_new ? 6 : 3;
  insist(works(MPIX_Comm_agree(whole, &flag)) && flag == 2, "agreeing across jobs");
  if (rank == 2) MPIX_Comm_revoke(whole);
  insist(MPI_Probe(MPI_ANY_SOURCE, 0, whole, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED, "revoking");
  insist(works(MPIX_Comm_agree(whole, &flag)), "agreeing after that");
  say("mended");
}

/// Rank 0 starts a checkpoint and sends to rank 2, who needs that word but only waits for rank 1.
void desert_a_checkpoint() {
  if (rank == 2) return insist(!works(receive_word(1)) && works(receive_word(0)), "the word");
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 1) {
    MPIX_Checkpoint_notice(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    die();
  }
  MPIX_Checkpoint_start("saved", &rank, sizeof rank, world, &request);
  send_word(2);
  report(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/// The receive has its message, but the program does not know that.
void cut_before_a_wait() {
  int word = 0;
  std::array<MPI_Request, 2> both{};
  MPI_Irecv(&word, 1, MPI_INT, rank, 0, world, both.data());
  MPI_Ssend(&rank, 1, MPI_INT, rank, 0, world);
  MPIX_Checkpoint_start("saved", &rank, sizeof rank, world, &both[1]);
  MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
  MPI_Waitall(2, both.data(), MPI_STATUSES_IGNORE);
}

/// Lowers a limit to what is in use and the argument more, and then needs more of it than that.
void starve(int resource, rlim_t in_use) {
  constexpr int count = 30'000;
  const std::vector<char> data(count);
  MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
  const rlim_t most = in_use + std::stoul(argument);
  const rlimit limit{most, most};
  if (rank == 0) ::setrlimit(resource, &limit);
  for (int round = 0; round < 300; ++round) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Win win = MPI_WIN_NULL;
    void* part = nullptr;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(world, &copy);
    if (rank != 0) MPI_Send(data.data(), count, MPI_CHAR, 0, 0, copy);
    if (round % 100 == 0) MPI_Win_allocate(count, 1, MPI_INFO_NULL, copy, &part, &win);
    if (round != 0) continue;
    MPI_Comm_dup(world, &copy);
    MPIX_Checkpoint_start("saved", data.data(), count, copy, &request);
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

void starve_of_descriptors() {
  const int lowest_free = ::dup(0);
  ::close(lowest_free);
  starve(RLIMIT_NOFILE, static_cast<rlim_t>(lowest_free));
}

void starve_of_memory() {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  starve(RLIMIT_AS, pages * static_cast<rlim_t>(::getpagesize()));
}

} // namespace

int main(int argc, char** argv) {
  program = argv[0];
  play(argc, argv,
       {{"wildcard", wait_for_anybody},
        {"iterate", iterate},
        {"replace", replace_the_dead},
        {"desert", desert_a_checkpoint},
        {"hasty", cut_before_a_wait},
        {"descriptors", starve_of_descriptors},
        {"memory", starve_of_memory}});
}
