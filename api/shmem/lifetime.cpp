// Starting and ending OpenSHMEM. It uses the process's one runtime as an MPI session does, so a
// program may start MPI before or after it, and end the two in either order.

#include "api/mpi/lifetime/lifetime.hpp"

#include <sys/single_threaded.h>

#include <boost/container_hash/hash.hpp>

#include "api/mpi/common/late_ranks.hpp"
#include "api/mpi/common/library.hpp"
#include "api/shmem/atomics.hpp"
#include "api/shmem/contexts.hpp"
#include "api/shmem/environment.hpp"
#include "api/shmem/teams.hpp"
#include "memory/cpu/thread_fence.hpp"

namespace herald::shmem {
namespace {

/// This PE's number and the job's size, once it has finalized.
std::pair<int, int> final_place;

/// It is the same in processes that run the same executable, wherever that has been loaded.
std::uint64_t fingerprint_of(const memory::program_data& program) {
  std::size_t hash = 0;
  const auto add = [&](const void* start, std::size_t bytes) {
    boost::hash_combine(
        hash, std::pair(reinterpret_cast<std::uintptr_t>(start) - program.load_bias, bytes));
  };
  for (const auto& each : program.writable) add(each.pages.data(), each.pages.size());
  for (const auto& each : program.constant) add(each.data(), each.size());
  return hash;
}

void show_memory(pe_state& own) {
  const std::span<std::byte> heap = own.memory.heap();
  fmt::print(stderr, "herald: PE {}: {} bytes of heap at {}{}; {} of {} PEs share its memory\n",
             own.rank, heap.size(), static_cast<void*>(heap.data()),
             own.memory.region().is_pinned() ? ", pinned for RDMA" : "",
             team_of(SHMEM_TEAM_SHARED).size(), own.size);
}

/// Set once the process has begun to exit.
std::optional<int> exit_status;

/// This runs after the program's own exit handlers and destructors, which may still make calls. A
/// process that fails waits for nobody, since its peers may be waiting for it.
[[gnu::destructor]] void end_with_process() {
  static constexpr herald_shmem_routine exit{"exit", 1, HERALD_SHMEM_UNSIGNED, HERALD_SHMEM_NONE,
                                             false};
  abort_if_exiting_globally();
  if (exit_status == 0) herald_shmem_finalize(&exit);
}

void start(int thread_level, caller it) {
  const environment settings = environment::read();
  // Both come before the runtime's thread. With that, enabling the fence would take milliseconds.
  const bool has_other_threads = __libc_single_threaded == 0;
  const bool can_be_fenced = memory::enable_process_fence();
  const bool has_many_callers = thread_level == SHMEM_THREAD_MULTIPLE;
  mpi::begin_session(has_many_callers, true);
  mpi::await_late_ranks();
  open_atomics();

  actors::core& runtime = mpi::core();
  team& world = open_world_team(runtime);
  memory::program_data program = memory::program_data::find();
  const auto [heaps, programs, callers, fences] =
      world.bounds_of<4>(it, {settings.heap_bytes, fingerprint_of(program),
                              has_many_callers ? 1U : 0U, can_be_fenced ? 1U : 0U});
  running_pe = new pe_state{runtime,
                            world.comm.rank,
                            world.size(),
                            thread_level,
                            callers.second != 0,
                            {runtime,
                             world.comm,
                             std::move(program),
                             {heaps.second, programs.first == programs.second, has_other_threads}}};

  actors::region& region = running_pe->memory.region();
  if (!runtime.perform(it->name, region.introductions())) fail("the runtime has stopped");
  if (region.introductions().result() != actors::outcome::success) fail(region.introductions());
  check(region.open("symmetric memory"));
  if (fences.first == 0) region.expect_silent_writes(running_pe->rank);
  open_shared_team();
  ::on_exit([](int status, void* /*unused*/) { exit_status = status; }, nullptr);

  if (running_pe->rank == 0) settings.introduce();
  if (settings.debugs) show_memory(*running_pe);
}

} // namespace

extern "C" {

void herald_shmem_init(int requested, int* provided, caller it) {
  boundary(it, [&] {
    if (has_finalized) fail("called after shmem_finalize");
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
      fail("requested is {}, which is no SHMEM_THREAD_ constant", requested);
    int& level = required(provided, "provided");
    if (running_pe == nullptr) start(requested, it);
    level = running_pe->thread_level;
  });
}

void herald_shmem_finalize(caller it) {
  if (running_pe == nullptr || global_exit_status) return;
  if (running_pe->runtime.inherited()) return; // A forked child is no PE.
  boundary(it, [&] {
    std::fflush(nullptr);
    quiet(it);
    team_of(SHMEM_TEAM_WORLD).sync(it, actors::schedule::origin::finalize);
    final_place = {running_pe->rank, running_pe->size};
    close_contexts();
    delete std::exchange(running_pe, nullptr);
    has_finalized = true;
    close_teams();
    mpi::end_session();
  });
}

void herald_shmem_global_exit(int status) {
  global_exit_status = status;
  if (exit_status) abort_if_exiting_globally(); // A process may call `exit` only once.
  std::exit(status);
}

int herald_shmem_thread_level(caller it) {
  return boundary(it, [] { return this_pe().thread_level; });
}

// Programs print these after they have finalized too.

int herald_shmem_my_pe(caller it) {
  return boundary(it, [] { return has_finalized ? final_place.first : this_pe().rank; });
}

int herald_shmem_n_pes(caller it) {
  return boundary(it, [] { return has_finalized ? final_place.second : this_pe().size; });
}
}

} // namespace herald::shmem
