// A region's accesses.

#include "actors/client/region/region.hpp"

#include <thread>

#include "actors/protocols/rma/wire.hpp"

namespace herald::actors {
namespace {

/// With this many accesses under way, one that has no receipt waits for them. So a program that
/// seldom flushes does not fill the memory.
constexpr std::size_t max_unsettled = 4096;

/// A put up to this size is complete here at once, since it is copied if it has to wait.
constexpr std::size_t max_copied_put_bytes = 8 << 10;

} // namespace

access_fault region::start(const access& what, operation& receipt, access_fault& fault) {
  if (const std::optional<outcome> result = settle(what)) return fault_for(*result, what.rank);
  hand_over(what, &receipt, &fault);
  return {};
}

access_fault region::launch(const access& what) {
  if (is_mapped_in_vain(what.rank)) return fault_for(outcome::peer_failed, what.rank);
  if (const std::optional<outcome> result = move_data(what)) return fault_for(*result, what.rank);
  if (what.what == verb::put && try_put_at_once(what)) return {};
  const std::size_t limit = max_unsettled + static_cast<std::size_t>(parent_.members.size());
  if (remote_.unsettled >= limit) {
    runtime_.wait(purpose("(too many accesses)"),
                  [&] { return remote_.unsettled < limit - max_unsettled / 2; });
  }
  hand_over(what, nullptr, nullptr);
  return {};
}

bool region::try_put_at_once(const access& what) {
  bool sent = false;
  if (what.where.shape != nullptr || what.source.size > max_copied_put_bytes) return false;
  runtime_.progress().try_lend(runtime_.actors().rma.put,
                               {&remote_, what.rank, what.where.offset, &what.source, &sent});
  runtime_.progress().leave();
  return sent;
}

access_fault region::perform(const char* call, const access& what) {
  if (const std::optional<outcome> result = settle(what)) return fault_for(*result, what.rank);
  return perform_remotely(call, what);
}

access_fault region::perform_remotely(const char* call, const access& what) {
  operation receipt;
  access_fault fault;
  hand_over(what, &receipt, &fault);
  return runtime_.wait_for(call, receipt) ? fault : access_fault{outcome::cancelled, what.rank};
}

const part_description& region::exact_part(const char* call, int rank) {
  if (const part_description* known = parts_.find_exact(rank)) return *known;
  part_description answer{};
  if (perform_remotely(call, access::describing(rank, answer))) return parts_[rank];
  return parts_.keep_exact(rank, answer);
}

bool region::lacks_only_confirmation() {
  bool is_so = false;
  if (remote_.unsettled != 0)
    runtime_.progress().try_lend(runtime_.actors().rma.inspect, {&remote_, &is_so});
  return is_so;
}

region::request_balance region::balance_requests() {
  const std::uint64_t served = own_.served_unanswered.load(std::memory_order_acquire);
  return {remote_.sent_unanswered.load(std::memory_order_relaxed) - served,
          own_.has_refused && own_.has_refused.exchange(false)};
}

void region::confirm_requests() {
  runtime_.progress().submit(runtime_.actors().rma.confirm, {&remote_});
  runtime_.progress().leave();
}

bool region::try_notifying(int rank, std::uint64_t tag) {
  if (view_of(rank).is_direct) return false;
  hand_over({.what = verb::put, .rank = rank, .notice = tag}, nullptr, nullptr);
  return true;
}

void region::flush_then(schedule& plan, operation& receipt, access_fault& fault) {
  memory::fence();
  plan.allow_any_order();
  plan.rewind();
  hand_over({.what = verb::flush, .rank = every_rank}, &receipt, &fault, &plan);
}

void region::hand_over(const access& what, operation* receipt, access_fault* fault,
                       schedule* sequel) {
  auto work = std::make_unique<rma_operation>(remote_, what);
  work->only_notifies = what.notice && view_of(what.rank).is_direct;
  work->receipt = receipt;
  work->fault = fault;
  work->sequel = sequel;
  if (receipt != nullptr) {
    *fault = {};
    receipt::issue(*receipt, sequel);
    if (what.what == verb::lock)
      receipt::await_lock(*receipt, comm().context, remote_.claim_of(what));
  }
  if (runtime_.halted()) return;
  if (!work->stands_aside()) ++remote_.unsettled;
  runtime_.progress().submit(runtime_.actors().rma.start, {work.release()});
  runtime_.progress().leave();
}

std::optional<outcome> region::settle(const access& what) {
  if (is_mapped_in_vain(what.rank)) return outcome::peer_failed;
  if (what.what >= verb::flush)
    return try_flush(what.what, what.rank) ? std::optional(outcome::success) : std::nullopt;
  keep_moving();
  if (!what.moves_data()) return settle_lock(what);
  const std::optional<outcome> result = move_data(what);
  // Even where the data goes directly, a notice is a message.
  return what.notice && result == outcome::success ? std::nullopt : result;
}

std::optional<outcome> region::move_data(const access& what) {
  if (what.where.size == 0) return outcome::success;
  const part_description& theirs = parts_[what.rank];
  if (!theirs.is_dynamic && !what.where.lies_within(theirs.bytes)) return outcome::out_of_bounds;
  const view& to = view_of(what.rank);
  if (!to.is_direct) return obstacle_to_sending(what);
  if (!to.control->is_open.load(std::memory_order_relaxed)) return outcome::released;
  if (theirs.is_dynamic && !own_.holds(what.where)) return outcome::out_of_bounds;
  to.count(what.what, what.where.size);
  do_directly(what, to);
  return outcome::success;
}

void region::do_directly(const access& what, const view& to) {
  const memory::buffer target = what.where.in(to.data);
  if (what.what == verb::get) return memory::copy(what.result, 0, target, 0, target.size);
  if (what.what == verb::put) {
    if (target.size <= sizeof(std::uint64_t) && target.contiguous() && what.source.contiguous()) {
      memory::copy_whole(target.base, what.source.base, target.size);
    } else {
      memory::copy(target, 0, what.source, 0, target.size);
    }
  } else if (element_update::is_single(what, target) && !own_.is_dynamic) {
    update({target.base, to.control, static_cast<std::size_t>(what.where.offset)},
           element_update::of(what));
  } else {
    const std::size_t step = update_step(*what.how);
    for (std::size_t skip = 0; skip < target.size; skip += step) {
      const std::unique_lock held = hold(to.control->updates);
      update_range(what, {to.data, to.control->lock_free}, target, skip, skip,
                   std::min(step, target.size - skip));
      memory::order_through_peers(to.control);
    }
  }
  if (to.control->watch.is_armed()) wake_if_awaited(what.rank, *to.control, what.where);
}

void region::update_under_lock(const mapped_bytes& at, const element_update& change) {
  const std::unique_lock held = hold(at.control->updates);
  change.apply_plainly(at.data);
}

void region::add_lock_free_range(const mapped_bytes& at) {
  const std::unique_lock held = hold(at.control->updates);
  at.control->lock_free.add(at.offset);
}

/// It polls now and then, since nobody else may be there to hear of the holder's death.
void region::wait_for(update_lock& lock) {
  do {
    std::this_thread::yield();
    keep_moving();
  } while (!own_.try_lock(lock));
}

std::optional<outcome> region::settle_lock(const access& what) {
  if (what.lock >= parts_[what.rank].locks) return outcome::out_of_bounds;
  if (what.what == verb::unlock) remote_.shown_locks.remove(remote_.claim_of(what));
  control_block* control = view_of(what.rank).control;
  if (control == nullptr) return std::nullopt;
  if (!control->is_open) return outcome::released;
  fair_lock& lock = control->lock(what.lock);
  bool done = false;
  if (what.what == verb::lock) {
    done = lock.try_take(what.mode, own_.rank);
    runtime_.order_through_peers();
    if (done) remote_.shown_locks.add(remote_.claim_of(what));
  } else if (is_flushed(what.flushes_all ? every_rank : what.rank)) {
    runtime_.order_through_peers();
    done = lock.try_give_back(what.mode);
  }
  return done ? std::optional(outcome::success) : std::nullopt;
}

std::optional<outcome> region::obstacle_to_sending(const access& what) {
  constexpr std::size_t most_words_per_entry = 6;
  const memory::layout* shape = what.where.shape;
  if (shape == nullptr || shape->entries() < rma_wire::max_layout_words / most_words_per_entry)
    return std::nullopt;
  return outcome::bad_request;
}

} // namespace herald::actors
