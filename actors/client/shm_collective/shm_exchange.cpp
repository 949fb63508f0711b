#include "actors/client/shm_collective/shm_exchange.hpp"

#include <unistd.h>

#include <bit>

#include "actors/protocols/collective/segment_exchange.hpp"
#include "actors/runtime/core.hpp"

namespace herald::actors {
namespace {

constexpr const char* exchange_label = "herald-collective";

/// Mappings are scarce too, so a small one counts for more than its size.
constexpr std::size_t exchange_budget_bytes = 32 << 20;
constexpr std::size_t least_exchange_cost = 16 << 10;

/// Lets this rank map so many bytes with these members, for as long as it keeps the permit. Returns
/// null unless they share this host's memory, there is room, and it pays.
std::shared_ptr<const void> permit_exchange(core& runtime, const group& members,
                                            std::size_t bytes) {
  if (!runtime.progress().callers_lend() || !runtime.may_share_memory_with(members)) return nullptr;
  // A link takes four descriptors, and the program is left half of them all.
  if (members.size() > shm_exchange::max_uncrowded_ranks &&
      (!runtime.progress().crowded() || ::sysconf(_SC_OPEN_MAX) < 8L * members.size()))
    return nullptr;
  const std::size_t cost = std::max(bytes, least_exchange_cost);
  const bool fits = (*runtime.collective_bytes() += cost) <= exchange_budget_bytes;
  const std::shared_ptr<const void> permit(
      &runtime, [used = runtime.collective_bytes(), cost](const void* /*core*/) { *used -= cost; });
  return fits ? permit : nullptr;
}

std::optional<memory::segment> map_exchange(const memory::descriptor& file, std::size_t bytes) try {
  memory::segment found = memory::segment::attach(file, memory::segment::access::read_write);
  if (found.size() != bytes) return std::nullopt;
  found.populate(0, bytes);
  return found;
} catch (const std::system_error&) {
  return std::nullopt;
}

/// A rank that fails meanwhile may keep the votes from only some of the others. So the first to
/// come decides for all, in the first word.
bool agree_on(const memory::segment& shared, bool own) {
  enum verdict : std::uint64_t { open, used, unused };
  std::atomic<verdict>& word = *reinterpret_cast<std::atomic<verdict>*>(shared.data());
  verdict earlier = open;
  return word.compare_exchange_strong(earlier, own ? used : unused) ? own : earlier == used;
}

void exchange_nothing(shm_exchange::participant& by, int rank) {
  by.plan.send({}, rank);
  by.plan.receive({}, rank);
}

} // namespace

bool shm_exchange::participant::went_well() const {
  return fault.result == outcome::success && !runtime.halted();
}

void shm_exchange::participant::run_steps() {
  if (!runtime.perform(call, plan)) return;
  if (fault.result == outcome::success) fault = plan.trouble();
  plan.clear();
}

std::optional<shm_exchange> shm_exchange::share(participant& by, std::size_t staging_bytes) {
  const communicator& comm = by.plan.comm();
  const std::size_t bytes = slots_end(comm.members.size()) + staging_bytes;
  const std::shared_ptr<const void> permit = permit_exchange(by.runtime, comm.members, bytes);
  std::optional<memory::segment> original;
  if (comm.rank == 0 && permit) {
    try {
      original = memory::segment::create(exchange_label, bytes, bytes);
    } catch (const std::system_error&) {
      // Doing without only costs speed.
    }
  }
  segment_exchange exchange(permit ? 1 : 0, original ? &original->file() : nullptr);
  exchange.add_steps(by.plan);
  collective::barrier(by.plan);
  by.run_steps();

  std::optional<memory::segment> mapped;
  if (by.went_well())
    exchange.receive([&](const memory::descriptor& file) { mapped = map_exchange(file, bytes); });
  std::array<bool, max_ranks> votes{};
  votes[static_cast<std::size_t>(comm.rank)] = mapped.has_value();
  collective::allgather(by.plan, std::nullopt, {memory::buffer::of(votes.data(), 1), 1});
  by.run_steps();
  const bool all_have_it = by.went_well() && std::ranges::count(votes, true) == comm.members.size();
  if (!mapped || !agree_on(*mapped, all_have_it)) return std::nullopt;
  return shm_exchange(std::move(*mapped), comm.members.size(), permit);
}

void shm_exchange::exchange_notes(participant& by, const memory::buffer& note,
                                  std::size_t total_bytes) {
  ++round_;
  const int own_rank = by.plan.comm().rank;
  slot& mine = slot_of(own_rank);
  mine.total_bytes = total_bytes & ~std::uint64_t{0} >> 8;
  mine.cuts = by.runtime.cuts().get();
  note.read(0, mine.note.data(), note.size);
  bool has_sleepers = false;
  for (int first = 0; first < size_; first += readers_per_mark) {
    auto sleepers = static_cast<std::uint32_t>(
        mine.mark_for(first).exchange(std::uint64_t{round_} << readers_per_mark));
    has_sleepers |= sleepers != 0;
    for (; sleepers != 0; sleepers &= sleepers - 1)
      exchange_nothing(by, first + std::countr_zero(sleepers));
  }
  if (has_sleepers) [[unlikely]]
    by.run_steps();

  int next = 0;
  const auto all_have_posted = [&] {
    while (next < size_ &&
           is_current(slot_of(next).mark_for(own_rank).load(std::memory_order_acquire)))
      ++next;
    return next == size_;
  };
  if (!by.runtime.spin(purpose(by.call), all_have_posted)) [[unlikely]] {
    while (!all_have_posted()) sleep_until_posted(by, next++);
  }

  for (int rank = 0; rank < size_ && by.went_well(); ++rank) {
    by.runtime.cuts().compare(slot_of(rank).cuts);
    const std::size_t theirs = slot_of(rank).total_bytes;
    if (theirs != total_bytes) [[unlikely]]
      by.fault = {outcome::truncated, nullptr, theirs < total_bytes, theirs, total_bytes};
  }
}

void shm_exchange::sleep_until_posted(participant& by, int rank) {
  const int own_rank = by.plan.comm().rank;
  mark& awaited = slot_of(rank).mark_for(own_rank);
  const std::uint64_t wish = std::uint64_t{1} << own_rank % readers_per_mark;
  for (std::uint64_t seen = awaited; !is_current(seen);) {
    if (!awaited.compare_exchange_weak(seen, seen | wish)) continue;
    exchange_nothing(by, rank); // Sending makes a link, whose end would tell of the writer's.
    return by.run_steps();
  }
}

} // namespace herald::actors
