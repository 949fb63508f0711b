#include "actors/client/shm_collective/shm_collectives.hpp"

#include "actors/protocols/collective/subgroup.hpp"
#include "actors/runtime/core.hpp"

namespace herald::actors {
namespace {

using memory::buffer;

/// How much of each rank's slice is on the staging area at once. It stays in a core's own cache.
constexpr std::size_t slice_part_bytes = 64 << 10;

/// A note of parts starts with a byte that has their size, or this if that is more than their room.
constexpr std::size_t too_large = 255;
constexpr std::size_t max_parts_bytes = combining_tree::note_bytes - 1;

bool could_use_shared_memory(const core& runtime, const communicator& comm) {
  return !comm.is_inter() && comm.members.size() > 1 &&
         comm.members.size() <= shm_exchange::max_ranks && !runtime.is_revoked(comm) &&
         !comm.is_aborted();
}

/// A mismatch may also have come to light while the ranks tried to share memory.
bool conclude(shm_exchange::participant& by, bool is_done) {
  if (!is_done && !by.has_met_mismatch()) return false;
  by.plan.conclude(by.fault);
  return true;
}

} // namespace

shm_exchange* shm_collectives::on_demand::get(shm_exchange::participant& by,
                                              std::size_t staging_bytes) {
  by.plan.enrol_alone();
  if (calls_to_go != 0 && --calls_to_go == 0) [[unlikely]]
    share(by, staging_bytes);
  return shared ? &*shared : nullptr;
}

void shm_collectives::on_demand::share(shm_exchange::participant& by, std::size_t staging_bytes) {
  shared = shm_exchange::share(by, staging_bytes);
}

bool shm_collectives::barrier(core& runtime, const char* call, schedule& plan) {
  if (!could_use_shared_memory(runtime, plan.comm())) return false;
  plan.open(schedule::kind::barrier);
  shm_exchange::participant by{runtime, call, plan};
  shm_exchange* shared = small_.get(by, 0);
  if (shared != nullptr) shared->exchange_notes(by, {}, nullptr);
  return conclude(by, shared != nullptr);
}

bool shm_collectives::allreduce(core& runtime, const char* call, schedule& plan,
                                const buffer& input, const buffer& result) {
  // Only a user's operator allows layouts that differ between ranks.
  if (!could_use_shared_memory(runtime, plan.comm()) || plan.op().users_code ||
      !result.contiguous())
    return false;
  plan.open(schedule::kind::allreduce, result.size);
  shm_exchange::participant by{runtime, call, plan};
  if (result.size > combining_tree::note_bytes) return allreduce_in_slices(by, input, result);
  shm_exchange* shared = small_.get(by, 0);
  if (shared != nullptr) shared->exchange_notes(by, input, result.base);
  return conclude(by, shared != nullptr);
}

bool shm_collectives::allgather(core& runtime, const char* call, schedule& plan, const buffer& own,
                                const collective::parts& all) {
  if (!could_use_shared_memory(runtime, plan.comm()) || all.first.size > max_parts_bytes)
    return false;
  plan.open(schedule::kind::allgather, all.bytes_in(plan.comm().members.size()));
  return exchange_parts({runtime, call, plan}, {own}, 1, all);
}

bool shm_collectives::alltoall(core& runtime, const char* call, schedule& plan,
                               const collective::parts& outgoing,
                               const collective::parts& incoming) {
  const int size = plan.comm().members.size();
  if (!could_use_shared_memory(runtime, plan.comm()) || incoming.bytes_in(size) > max_parts_bytes)
    return false;
  plan.open(schedule::kind::alltoall, incoming.first.size);
  return exchange_parts({runtime, call, plan}, outgoing, size, incoming);
}

/// Each rank's note has `count` parts: one that is for all ranks, or one for each.
bool shm_collectives::exchange_parts(shm_exchange::participant by,
                                     const collective::parts& outgoing, int count,
                                     const collective::parts& incoming) {
  shm_exchange* shared = for_parts_.get(by, 0);
  if (shared == nullptr) return conclude(by, false);
  const std::size_t room = incoming.first.size;
  const std::size_t sent = outgoing.first.size;
  const auto place_of = [&](int part) { return 1 + room * static_cast<std::size_t>(part); };
  std::array<std::byte, combining_tree::note_bytes> note;
  note[0] = static_cast<std::byte>(sent <= room ? sent : too_large);
  for (int part = 0; part < count; ++part)
    outgoing[part].read(0, note.data() + place_of(part), std::min(sent, room));
  shared->exchange_notes(by, {note.data(), place_of(count)}, nullptr);
  if (!by.went_well()) return conclude(by, true);

  const communicator& comm = by.plan.comm();
  for (int rank = 0; rank < comm.members.size(); ++rank) {
    const std::byte* theirs = shared->note_of(rank);
    const auto bytes = static_cast<std::size_t>(theirs[0]);
    incoming[rank].write(0, theirs + place_of(count == 1 ? 0 : comm.rank), std::min(bytes, room));
    if (bytes > room && by.fault.result == outcome::success)
      by.fault = {outcome::truncated, nullptr, rank != comm.rank, sent, room};
  }
  shared->count(sent * static_cast<std::size_t>(count));
  return conclude(by, true);
}

bool shm_collectives::allreduce_in_slices(shm_exchange::participant& by, const buffer& input,
                                          const buffer& result) {
  const int size = by.plan.comm().members.size();
  const shm_exchange* shared =
      collective::allreduces_by_ring(by.plan, result, size)
          ? large_.get(by, 2 * slice_part_bytes * static_cast<std::size_t>(size))
          : nullptr;
  if (shared != nullptr) {
    shared->count(result.size);
    add_up_slices(by, input, result);
  }
  return conclude(by, shared != nullptr);
}

/// As in the ring, each rank starts one slice, and the ranks after it add to that in turn. But the
/// sum stays in one place, from which all then copy it. The slices go through part by part, on the
/// two halves of the staging area in turn, so that nobody waits for that copying.
void shm_collectives::add_up_slices(shm_exchange::participant& by, const buffer& input,
                                    const buffer& result) {
  const collective::subgroup ranks(by.plan);
  const collective::elements inputs(by.plan, input);
  const collective::elements results(by.plan, result);
  const std::size_t step = slice_part_bytes - slice_part_bytes % by.plan.op().element->size();
  shm_exchange& shared = *large_.shared;
  for (std::size_t offset = 0; offset < results.slice(0, ranks.size).size; offset += step) {
    on_second_half_ = !on_second_half_;
    const auto part_of = [&](const collective::elements& whole, int slice) {
      const buffer all = whole.slice(slice, ranks.size);
      return buffer{all.base + offset, std::min(step, all.size - offset)};
    };
    const auto sum_of = [&](int slice) {
      const auto place = static_cast<std::size_t>(2 * slice) + (on_second_half_ ? 1 : 0);
      return buffer{shared.staging() + place * slice_part_bytes, part_of(results, slice).size};
    };
    for (int round = 0; round < ranks.size; ++round) {
      const int slice = ranks.behind(round);
      // After an error it waits for nobody, and would write over what a slower rank is reading.
      if (shared.is_sound()) {
        if (round == 0) memory::copy(sum_of(slice), part_of(inputs, slice));
        if (round != 0) by.plan.op().combine(part_of(inputs, slice), sum_of(slice));
      }
      shared.exchange_notes(by, {}, nullptr);
      if (by.has_met_mismatch() || by.runtime.halted()) return;
    }
    if (!by.went_well()) continue;
    for (int round = ranks.size - 1; round >= 0; --round) // The one in its cache comes first.
      memory::copy(part_of(results, ranks.behind(round)), sum_of(ranks.behind(round)));
  }
}

} // namespace herald::actors
