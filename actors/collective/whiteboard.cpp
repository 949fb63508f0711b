#include "actors/collective/whiteboard.hpp"

#include <unistd.h>

#include <bit>
#include <cstring>
#include <random>

#include "actors/collective/algorithms.hpp"
#include "actors/core.hpp"

namespace herald::actors {
namespace {

constexpr const char* whiteboard_label = "herald-whiteboard";

/// Where the first rank keeps the memory. It has no process if there is none.
struct whereabouts {
  pid_t process = 0;
  int descriptor = -1;
  std::uint64_t stamp = 0;
};

std::optional<memory::segment> map_whiteboard(const whereabouts& where, std::size_t bytes) {
  auto found = memory::segment::attach_from(where.process, where.descriptor, whiteboard_label);
  // In another namespace, the same numbers may name something else.
  if (!found || found->size() != bytes ||
      std::memcmp(found->data(), &where.stamp, sizeof where.stamp) != 0)
    return std::nullopt;
  found->populate(0, bytes);
  return found;
}

/// A rank that fails meanwhile may keep the votes from only some of the others. So the first to
/// come decides for all, in the word after the stamp.
bool agree_on(const memory::segment& board, bool own) {
  enum verdict : std::uint64_t { open, used, unused };
  std::atomic<verdict>& word = reinterpret_cast<std::atomic<verdict>*>(board.data())[1];
  verdict earlier = open;
  return word.compare_exchange_strong(earlier, own ? used : unused) ? own : earlier == used;
}

void exchange_nothing(whiteboard::visit& by, int rank) {
  by.plan.send({}, rank);
  by.plan.receive({}, rank);
}

} // namespace

bool whiteboard::visit::went_well() const {
  return fault.result == outcome::success && !runtime.halted();
}

void whiteboard::visit::run_steps() {
  if (!runtime.perform(call, plan)) return;
  if (fault.result == outcome::success) fault = plan.trouble();
  plan.clear();
}

std::optional<whiteboard> whiteboard::share(visit& by, std::size_t surface_bytes) {
  const communicator& team = by.plan.team();
  const std::size_t bytes = slots_end(team.members.size()) + surface_bytes;
  const std::shared_ptr<const void> permit = by.runtime.permit_whiteboard(team.members, bytes);
  std::optional<memory::segment> original;
  whereabouts where;
  if (team.rank == 0 && permit) {
    try {
      original = memory::segment::create(whiteboard_label, bytes, bytes);
      std::random_device noise;
      where = {::getpid(), original->file().get(), std::uint64_t{noise()} << 32 | noise()};
      std::memcpy(original->data(), &where.stamp, sizeof where.stamp);
    } catch (const std::system_error&) {
      // Doing without only costs speed.
    }
  }
  collective::broadcast(by.plan, memory::buffer::of(&where, sizeof where), 0);
  by.run_steps();

  std::optional<memory::segment> mapped;
  if (permit && by.went_well() && where.process != 0) mapped = map_whiteboard(where, bytes);
  std::array<bool, max_ranks> votes{};
  votes[static_cast<std::size_t>(team.rank)] = mapped.has_value();
  collective::allgather(by.plan, std::nullopt, {memory::buffer::of(votes.data(), 1), 1});
  by.run_steps();
  const bool all_have_it = by.went_well() && std::ranges::count(votes, true) == team.members.size();
  if (!mapped || !agree_on(*mapped, all_have_it)) return std::nullopt;
  return whiteboard(std::move(*mapped), team.members.size(), permit);
}

void whiteboard::meet(visit& by, const memory::buffer& note, std::size_t total_bytes) {
  ++round_;
  const int own_rank = by.plan.team().rank;
  slot& mine = slot_of(own_rank);
  mine.total_bytes = total_bytes;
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
    const std::size_t theirs = slot_of(rank).total_bytes;
    if (theirs != total_bytes) [[unlikely]]
      by.fault = {outcome::truncated, nullptr, theirs < total_bytes, theirs, total_bytes};
  }
}

void whiteboard::sleep_until_posted(visit& by, int rank) {
  const int own_rank = by.plan.team().rank;
  mark& awaited = slot_of(rank).mark_for(own_rank);
  const std::uint64_t wish = std::uint64_t{1} << own_rank % readers_per_mark;
  for (std::uint64_t seen = awaited; !is_current(seen);) {
    if (!awaited.compare_exchange_weak(seen, seen | wish)) continue;
    exchange_nothing(by, rank); // Sending makes a link, whose end would tell of the writer's.
    return by.run_steps();
  }
}

} // namespace herald::actors
