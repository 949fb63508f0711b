#include "api/mpi/windows/shared_block.hpp"

#include "actors/protocols/collective/segment_exchange.hpp"
#include "api/mpi/collectives/run_schedule.hpp"
#include "api/mpi/comm_creation/creation_group.hpp"
#include "api/mpi/common/library.hpp"
#include "memory/cpu/processor.hpp"
#include "transport/host_scope.hpp"
#include "transport/shm/socket.hpp"

namespace herald::mpi::windows {
namespace {

struct block_request {
  std::size_t bytes;
  std::size_t apart;
  std::size_t host;
};

struct block_offer {
  memory::heap_place place;
  std::size_t error_class;
};

/// Whether a rank has mapped the block, or why it has not.
struct block_report {
  int error_class;
  int cause; ///< The `errno` with which passing the memory failed at this rank, or 0.

  /// A shortage at this rank has yet to last for the timeout.
  int is_patient;
};

/// No event tells that a shortage has passed.
constexpr std::chrono::milliseconds pause_before_retry(20);

[[noreturn]] void refuse_for_memory(int rank) {
  fail(MPI_ERR_NO_MEM, "rank {} finds not enough memory for the window", rank);
}

/// Returns whether all have the block. Throws unless they have, or it is worth trying again.
bool check_reports(const std::vector<block_report>& reports) {
  const auto rank_of = [&](auto found) { return static_cast<int>(found - reports.begin()); };
  const auto no_memory = std::ranges::find(reports, MPI_ERR_NO_MEM, &block_report::error_class);
  if (no_memory != reports.end()) refuse_for_memory(rank_of(no_memory));
  const auto lacking = std::ranges::find(reports, MPI_ERR_RMA_SHARED, &block_report::error_class);
  if (lacking == reports.end()) return true;
  if (std::ranges::any_of(reports, &block_report::is_patient)) return false;
  const auto failed = std::ranges::find_if(reports, &block_report::cause);
  if (failed == reports.end())
    fail(MPI_ERR_RMA_SHARED, "rank {} cannot map the memory of rank 0", rank_of(lacking));
  fail(MPI_ERR_RMA_SHARED, "rank {} cannot share the window's memory: {}", rank_of(failed),
       std::generic_category().message(failed->cause));
}

/// Collective. Gives the file of the first rank's heap to those who `want` it, if it can.
memory::descriptor pass_first_heap(const actors::communicator& core_comm, bool wants,
                                   std::error_code& failure) {
  const bool gives = core_comm.rank == 0;
  actors::segment_exchange exchange(gives || wants ? 1 : 0,
                                    gives ? &core().heap()->file() : nullptr);
  actors::schedule plan;
  plan.begin(core_comm, actors::schedule::origin::window);
  exchange.add_steps(plan);
  actors::collective::barrier(plan);
  perform(plan);
  memory::descriptor file;
  if (wants) exchange.receive([&](memory::descriptor given) { file = std::move(given); });
  failure = exchange.failure();
  return file;
}

} // namespace

shared_block::shared_block(const actors::communicator& core_comm, std::size_t bytes, bool apart) {
  creation_group ranks(core_comm);
  const std::vector wishes = ranks.gather_all(
      block_request{bytes, apart ? 1U : 0U, std::hash<std::string>()(transport::host_scope())});
  const bool all_apart = std::ranges::all_of(wishes, &block_request::apart);
  std::size_t total = 0;
  for (int rank = 0; const block_request& each : wishes) {
    if (each.host != wishes[0].host)
      fail(MPI_ERR_RMA_SHARED, "comm has ranks on different hosts: 0 and {}", rank);
    if (all_apart) total = memory::round_up(total, memory::page_bytes());
    starts_.push_back(all_apart && each.bytes == 0 ? std::nullopt : std::optional(total));
    total += each.bytes;
    if (total > PTRDIFF_MAX) refuse_for_memory(rank);
    ++rank;
  }

  memory::shared_heap& heap = *core().heap();
  block_offer offer{{}, MPI_SUCCESS};
  try {
    if (core_comm.rank == 0)
      offer.place =
          pages_.emplace(heap.allocate(total, memory::shared_heap::backing::later)).place();
  } catch (const std::bad_alloc&) {
    offer.error_class = MPI_ERR_NO_MEM;
  }
  offer = ranks.gather_all(offer).front();
  if (offer.error_class != MPI_SUCCESS) refuse_for_memory(0);

  // Each rank gives memory to its own part, so that it lies near that rank's core.
  const memory::heap_place own =
      offer.place + starts_[static_cast<unsigned>(core_comm.rank)].value_or(0);
  bool has_memory =
      core_comm.rank != 0 || !own || memory::shared_heap::reserve(heap.file(), own, bytes);
  using clock = std::chrono::steady_clock;
  const clock::time_point deadline =
      clock::now() + core().addresses().tcp_options().connect_timeout;
  for (;;) {
    std::error_code failure;
    if (const memory::descriptor file = pass_first_heap(core_comm, !pages_, failure)) {
      if (auto mapped = heap.map(file, offer.place, total)) {
        pages_.emplace(std::move(*mapped)).show_to_program();
        has_memory = memory::shared_heap::reserve(file, own, bytes);
      }
    }
    const int error_class = !has_memory ? MPI_ERR_NO_MEM
                            : pages_    ? MPI_SUCCESS
                                        : MPI_ERR_RMA_SHARED;
    const bool is_patient = memory::may_pass(failure) && clock::now() < deadline;
    if (check_reports(ranks.gather_all(block_report{error_class, failure.value(), is_patient})))
      return;
    core().wait(
        actors::purpose(current_call), [] { return false; }, clock::now() + pause_before_retry);
  }
}

} // namespace herald::mpi::windows
