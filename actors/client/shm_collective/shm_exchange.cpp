#include "actors/client/shm_collective/shm_exchange.hpp"

#include <bit>

#include "actors/protocols/collective/segment_exchange.hpp"
#include "actors/protocols/collective/stamp.hpp"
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

// A slot's `call` has the low bits of the size, the call's code, and the low bits of the serial.
constexpr int slot_call_shift = 36;
constexpr int slot_serial_shift = slot_call_shift + stamp::call_width;
constexpr std::uint64_t slot_size_mask = (std::uint64_t{1} << slot_call_shift) - 1;

std::uint64_t slot_call_of(const schedule& plan) {
  return ((plan.signature().bytes & slot_size_mask) |
          stamp::call_code(plan.signature()) << slot_call_shift |
          plan.serial() << slot_serial_shift) &
         combining_tree::signature::mixed;
}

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
  if (by.has_met_mismatch()) return places;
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

/// Wake-ups carry their senders' signatures. But ranks that meet in one round learn of a mismatch
/// from the slots, all alike, and so stay in step.
void leave_mismatch_to_slots(shm_exchange::participant& by, bool had_met_one) {
  if (!had_met_one && by.has_met_mismatch()) by.fault = {};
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
  plan.expect_sequel(true);
  if (!runtime.perform(call, plan)) return;
  plan.expect_sequel(false);
  if (fault.result == outcome::success) fault = plan.trouble();
  plan.clear();
}

std::optional<shm_exchange> shm_exchange::share(participant& by, std::size_t staging_bytes) {
  const communicator& comm = by.plan.comm();
  const int size = comm.members.size();
  if (by.runtime.spans_known_hosts(comm.members)) return std::nullopt;
  combining_tree tree(agree_on_places(by), comm.rank);
  if (by.has_met_mismatch()) return std::nullopt;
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
  if (by.has_met_mismatch()) return std::nullopt;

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
  return shm_exchange(std::move(*mapped), std::move(tree), size, permit,
                      by.runtime.mapped_traffic_with(comm.members.peer((comm.rank + 1) % size)));
}

shm_exchange::mark& shm_exchange::finished_by(int rank) const {
  const std::size_t line = static_cast<std::size_t>(rank) * memory::writer_distance_bytes;
  return reinterpret_cast<mark*>(memory_.data() + tree_.bytes() + line)[round_ % 2];
}

void shm_exchange::exchange_notes(participant& by, const memory::buffer& note, std::byte* sum) {
  const int own_rank = by.plan.comm().rank;
  const std::uint64_t call = slot_call_of(by.plan);
  const combining_tree::turn now{++round_,
                                 {call & combining_tree::signature::mixed, by.runtime.cuts().get()},
                                 by.plan.op(),
                                 sum != nullptr ? note.size : 0};
  bool all_agree = true;
  by.runtime.order_through_peers();
  if (!is_sound()) [[unlikely]] {
    by.fault = lasting_fault_;
    post(by, posted_by(own_rank), 0);
  } else {
    tree_.arrive(at(), now, note);
    post(by, posted_by(own_rank), 0);
    if (note.size == now.bytes && note.size == by.plan.signature().bytes)
      count(note.size); // Here it delays nobody.
    all_agree = await_all(by, call);
  }
  by.runtime.order_through_peers();
  if (const int first = (own_rank + 1) * waiters_per_mark; first < size_)
    post(by, finished_by(own_rank), first);
  if (!by.went_well()) [[unlikely]] {
    lasting_fault_ = by.fault;
    lasting_fault_.second_hand |= by.has_met_mismatch(); // Later calls have no details of it.
  } else if (!all_agree) [[unlikely]] {                  // All see that, and stay in step.
    report_mismatch(by, call);
  } else if (now.bytes != 0) {
    tree_.add_up(at(), now, sum);
  }
}

void shm_exchange::post(participant& by, mark& own, int first_waiter) const {
  const outcome news = by.fault.result;
  const auto waiters = static_cast<std::uint8_t>(own.exchange(
      std::uint64_t{round_} << 32 | static_cast<std::uint64_t>(news) << outcome_shift));
  if (waiters != 0) [[unlikely]]
    wake(by, waiters, first_waiter);
}

void shm_exchange::wake(participant& by, std::uint8_t waiters, int first_waiter) {
  for (; waiters != 0; waiters &= static_cast<std::uint8_t>(waiters - 1))
    exchange_nothing(by, first_waiter + std::countr_zero(waiters));
  const bool had_met_mismatch = by.has_met_mismatch();
  by.run_steps();
  leave_mismatch_to_slots(by, had_met_mismatch);
}

/// All ranks have posted, so their own slots say who differs.
void shm_exchange::report_mismatch(participant& by, std::uint64_t call) const {
  int rank = 0;
  while (rank + 1 < size_ && combining_tree::slot_of(at(), rank, round_).about.call == call) ++rank;
  const std::uint64_t theirs = combining_tree::slot_of(at(), rank, round_).about.call;
  const bool is_in_step = (theirs ^ call) >> slot_serial_shift == 0;
  mismatch found{by.plan.comm().members.peer(rank),
                 is_in_step ? mismatch::evidence::signature : mismatch::evidence::other_serial,
                 stamp::call_in(theirs >> slot_call_shift)};
  found.theirs.bytes = theirs & slot_size_mask;
  by.plan.set_difference(found);
  by.fault = {is_in_step && by.plan.signature().is_same_call(found.theirs) ? outcome::other_size
                                                                           : outcome::other_call};
}

/// Returns whether all have this rank's `call`.
bool shm_exchange::await_all(participant& by, std::uint64_t call) {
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
    by.fault = {outcome::other_call, nullptr, true};

  bool all_agree = true;
  for (std::size_t index = 0; index < count && by.went_well(); ++index) {
    take_outcome(by, mark_at(index));
    const combining_tree::signature theirs = tree_.top_slot(at(), index, round_).about;
    by.runtime.cuts().compare(theirs.cuts);
    all_agree &= theirs.call == call;
  }
  return all_agree;
}

/// A rank posts only after it has done its part in the tree. So unless this ends with an error, the
/// top is complete.
void shm_exchange::sleep(participant& by) {
  const int parent = by.plan.comm().rank / waiters_per_mark - 1;
  if (parent >= 0) return sleep_until_posted(by, finished_by(parent), parent);
  for (int rank = 0; rank < size_ && !by.has_met_mismatch(); ++rank)
    sleep_until_posted(by, posted_by(rank), rank);
}

void shm_exchange::sleep_until_posted(participant& by, mark& awaited, int writer) const {
  const std::uint64_t wish = std::uint64_t{1} << by.plan.comm().rank % waiters_per_mark;
  for (std::uint64_t seen = awaited; !is_reached(seen);) {
    if (!awaited.compare_exchange_weak(seen, seen | wish)) continue;
    exchange_nothing(by, writer); // Sending makes a link, whose end would tell of the writer's.
    const bool had_met_mismatch = by.has_met_mismatch();
    by.run_steps();
    if (is_reached(awaited)) leave_mismatch_to_slots(by, had_met_mismatch);
    break;
  }
  if (const std::uint64_t posted = awaited; is_reached(posted)) take_outcome(by, posted);
}

} // namespace herald::actors
