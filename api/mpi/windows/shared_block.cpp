#include "api/mpi/windows/shared_block.hpp"

#include "api/mpi/communicators/assembly.hpp"
#include "api/mpi/library.hpp"
#include "memory/processor.hpp"
#include "transport/shm/socket.hpp"

namespace herald::mpi::windows {
namespace {

struct block_wish {
  std::size_t bytes;
  std::size_t apart;
  std::size_t host;
};

struct block_offer {
  memory::heap_place place;
  std::size_t error_class;
};

void refuse_block(int error_class, int rank) {
  if (error_class == MPI_ERR_NO_MEM)
    fail(error_class, "rank {} finds not enough memory for the window", rank);
  if (error_class != MPI_SUCCESS)
    fail(error_class, "rank {} cannot map the memory of rank 0", rank);
}

} // namespace

shared_block::shared_block(const actors::communicator& team, std::size_t bytes, bool apart) {
  assembly ranks(team);
  const std::vector wishes = ranks.gather_all(
      block_wish{bytes, apart ? 1U : 0U, std::hash<std::string>()(transport::shm::host_scope())});
  const bool all_apart = std::ranges::all_of(wishes, &block_wish::apart);
  std::size_t total = 0;
  for (int rank = 0; const block_wish& each : wishes) {
    if (each.host != wishes[0].host)
      fail(MPI_ERR_RMA_SHARED, "comm has ranks on different hosts: 0 and {}", rank);
    if (all_apart) total = memory::round_up(total, memory::page_bytes());
    starts_.push_back(all_apart && each.bytes == 0 ? std::nullopt : std::optional(total));
    total += each.bytes;
    if (total > PTRDIFF_MAX) refuse_block(MPI_ERR_NO_MEM, rank);
    ++rank;
  }

  // Each rank gives memory to its own part, so that it lies near that rank's core.
  memory::shared_heap& heap = *core().heap();
  block_offer offer{{}, MPI_SUCCESS};
  try {
    if (team.rank == 0)
      offer.place =
          pages_.emplace(heap.allocate(total, memory::shared_heap::backing::later)).place();
  } catch (const std::bad_alloc&) {
    offer.error_class = MPI_ERR_NO_MEM;
  }
  offer = ranks.gather_all(offer).front();
  refuse_block(static_cast<int>(offer.error_class), 0);

  if (auto mapped = team.rank != 0 ? heap.map(offer.place, total) : std::nullopt)
    pages_.emplace(std::move(*mapped));
  const std::size_t start = starts_[static_cast<unsigned>(team.rank)].value_or(0);
  const int own_error = !pages_ ? MPI_ERR_RMA_SHARED
                        : offer.place && !memory::shared_heap::reserve(offer.place + start, bytes)
                            ? MPI_ERR_NO_MEM
                            : MPI_SUCCESS;
  for (int rank = 0; const int error_class : ranks.gather_all(own_error))
    refuse_block(error_class, rank++);
}

} // namespace herald::mpi::windows
