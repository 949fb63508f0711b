#include "actors/client/shm_collective/shm_exchange.hpp"

#include <bit>

#include "actors/protocols/collective/segment_exchange.hpp"
#include "actors/runtime/core.hpp"

namespace herald::actors {
namespace {

constexpr const char* exchange_label = "herald-collective";

/// Mappings are scarce too, so a small one counts for more than its size. One that more ranks share
/// than these counts for less.
constexpr std::size_t exchange_budget_bytes = 32 << 20;
constexpr std::size_t least_exchange_cost = 16 << 10;
constexpr std::size_t ranks_that_pay_in_full = 32;

constexpr int outcome_shift = 8;

/// Lets this rank map so many bytes with these members, for as long as it keeps the permit. Returns
/// null unless they share this host's memory, there is room, and it pays.
std::shared_ptr<const void> permit_exchange(core& runtime, const group& members,
                                            std::size_t bytes) {
  if (!runtime.progress().callers_lend() || !runtime.may_share_memory_with(members)) return nullptr;
  const auto payers = std::max(static_cast<std::size_t>(members.size()), ranks_that_pay_in_full);
  const std::size_t cost = std::max(bytes * ranks_that_pay_in_full / payers, least_exchange_cost);
  const bool fits = (*runtime.collective_bytes() += cost) <= exchange_budget_bytes;
  const std::shared_ptr<const void> permit(
      &runtime, [used = runtime.collective_bytes(), cost](const void* /*core*/) { *used -= cost; });
  return fits ? permit : nullptr;
}

/// Collective. Only the first rank reads the machine's topology.
std::vector<memory::machine_place> agree_on_places(shm_exchange::participant& by) {
  const communicator& comm = by.plan.comm();
  const auto size = static_cast<std::size_t>(comm.members.size());
  std::vector<memory::machine_place> places(size);
  if (size <= combining_tree::max_children) return places;
  const memory::cpu_range own = memory::cpu_range::of(memory::cpu_set::of(0));
  std::vector<memory::cpu_range> ranges(size, own);
  collective::gather(by.plan, memory::buffer::of(&own, sizeof own),
                     {memory::buffer::of(ranges.data(), sizeof own), sizeof own}, 0);
  by.run_steps();
  try {
    if (comm.rank == 0) places = memory::places_of(ranges);
  } catch (const std::system_error&) {
    // A tree that does not follow the machine only costs speed.
  }
  collective::broadcast(by.plan, memory::buffer::of(places.data(), size * sizeof places[0]), 0);
  by.run_steps();
  return places;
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

/// Takes the error that another rank has posted, if any.
void take_outcome(shm_exchange::participant& by, std::uint64_t posted) {
  const auto theirs = static_cast<outcome>(posted >> outcome_shift & 0xff);
  if (theirs != outcome::success && by.fault.result == outcome::success) [[unlikely]]
    by.fault = {theirs, nullptr, true};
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
  const int size = comm.members.size();
  if (by.runtime.spans_known_hosts(comm.members)) return std::nullopt;
  combining_tree tree(agree_on_places(by), comm.rank);
  const std::size_t bytes = staging_offset(tree, size) + staging_bytes;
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
  if (by.went_well()) {
    exchange.receive([&](const memory::descriptor& file) {
      mapped = memory::segment::try_attaching(file, {bytes});
    });
  }
  std::vector<char> votes(static_cast<std::size_t>(size), mapped ? 1 : 0);
  collective::allgather(by.plan, std::nullopt, {memory::buffer::of(votes.data(), 1), 1});
  by.run_steps();
  const bool all_have_it = by.went_well() && std::ranges::count(votes, 1) == size;
  if (!mapped || !agree_on(*mapped, all_have_it)) return std::nullopt;
  mapped->populate(0, bytes);
  return shm_exchange(std::move(*mapped), std::move(tree), size, permit);
}

shm_exchange::mark& shm_exchange::finished_by(int rank) const {
  const std::size_t line = static_cast<std::size_t>(rank) * memory::writer_distance_bytes;
  return reinterpret_cast<mark*>(memory_.data() + tree_.bytes() + line)[round_ % 2];
}

void shm_exchange::exchange_notes(participant& by, const memory::buffer& note, std::byte* sum,
                                  std::size_t total_bytes) {
  const int own_rank = by.plan.comm().rank;
  const combining_tree::turn now{
      ++round_,
      {total_bytes & combining_tree::signature::mixed, by.runtime.cuts().get()},
      by.plan.op(),
      note.size};
  std::uint64_t other_bytes = total_bytes;
  if (!is_sound()) [[unlikely]] {
    by.fault = lasting_fault_;
    post(by, posted_by(own_rank), 0);
  } else {
    tree_.arrive(at(), now, note);
    post(by, posted_by(own_rank), 0);
    other_bytes = await_all(by, total_bytes);
  }
  if (const int first = (own_rank + 1) * waiters_per_mark; first < size_)
    post(by, finished_by(own_rank), first);
  if (!by.went_well()) [[unlikely]] {
    lasting_fault_ = by.fault;
  } else if (other_bytes != total_bytes) [[unlikely]] { // All see that, and stay in step.
    const bool is_second_hand =
        other_bytes < total_bytes || other_bytes == combining_tree::signature::mixed;
    by.fault = {outcome::truncated, nullptr, is_second_hand, other_bytes, total_bytes};
  } else if (note.size != 0) {
    tree_.add_up(at(), now, sum);
  }
}

void shm_exchange::post(participant& by, mark& own, int first_waiter) const {
  const outcome news = by.fault.result;
  auto waiters = static_cast<std::uint8_t>(own.exchange(
      std::uint64_t{round_} << 32 | static_cast<std::uint64_t>(news) << outcome_shift));
  if (waiters == 0) [[likely]]
    return;
  for (; waiters != 0; waiters &= static_cast<std::uint8_t>(waiters - 1))
    exchange_nothing(by, first_waiter + std::countr_zero(waiters));
  by.run_steps();
}

/// Returns a size that differs from this rank's own, if there is one.
std::uint64_t shm_exchange::await_all(participant& by, std::size_t total_bytes) {
  const std::size_t count = tree_.top_count();
  const auto mark_at = [&](std::size_t index) {
    return tree_.top_slot(at(), index, round_).posted.load(std::memory_order_acquire);
  };
  std::size_t next = 0;
  const auto all_have_posted = [&] {
    while (next < count && is_reached(mark_at(next))) ++next;
    return next == count;
  };
  if (!by.runtime.spin(purpose(by.call), all_have_posted)) [[unlikely]]
    sleep(by);

  // A rank that has taken another algorithm may have sent what passed for a wake-up.
  if (by.went_well() && !all_have_posted()) [[unlikely]]
    by.fault = {outcome::truncated, nullptr, true};

  std::uint64_t other_bytes = total_bytes;
  for (std::size_t index = 0; index < count && by.went_well(); ++index) {
    take_outcome(by, mark_at(index));
    const combining_tree::signature theirs = tree_.top_slot(at(), index, round_).about;
    by.runtime.cuts().compare(theirs.cuts);
    if (theirs.total_bytes != total_bytes) other_bytes = theirs.total_bytes;
  }
  return other_bytes;
}

/// A rank posts only after it has done its part in the tree. So unless this ends with an error, the
/// top is complete.
void shm_exchange::sleep(participant& by) {
  const int parent = by.plan.comm().rank / waiters_per_mark - 1;
  if (parent >= 0) return sleep_until_posted(by, finished_by(parent), parent);
  for (int rank = 0; rank < size_; ++rank) sleep_until_posted(by, posted_by(rank), rank);
}

void shm_exchange::sleep_until_posted(participant& by, mark& awaited, int writer) const {
  const std::uint64_t wish = std::uint64_t{1} << by.plan.comm().rank % waiters_per_mark;
  for (std::uint64_t seen = awaited; !is_reached(seen);) {
    if (!awaited.compare_exchange_weak(seen, seen | wish)) continue;
    exchange_nothing(by, writer); // Sending makes a link, whose end would tell of the writer's.
    by.run_steps();
    break;
  }
  if (const std::uint64_t posted = awaited; is_reached(posted)) take_outcome(by, posted);
}

} // namespace herald::actors
