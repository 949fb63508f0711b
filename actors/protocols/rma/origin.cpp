// The order in which the RMA origin's requests leave and end.

#include "actors/protocols/rma/origin.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

/// For each target. It bounds the copies of data here, and the answers that a target can owe.
constexpr std::size_t max_requests_under_way = 64;

constexpr std::size_t max_spare_requests = 2 * max_requests_under_way;

void keep_first(access_fault& kept, const access_fault& fault) {
  if (!kept) kept = fault;
}

} // namespace

rma_origin::rma_origin(const protocol_setup& setup, const request_handlers& notices,
                       const port<run_schedule>& collectives)
    : protocol(setup),
      notices_(notices),
      collectives_(collectives),
      requests_(add_counter({"sent_requests", "Puts and requests that it has sent."})),
      shown_operations_(add_counter({"pending_accesses", "Accesses, locks and flushes under way.",
                                     memory::metric_kind::level})) {
  setup.shared.await_background |= bit();
}

rma_origin::~rma_origin() {
  while (const rma_operation* work = operations_.pop_front()) delete work;
}

target_state& rma_origin::target_of(origin_region& region, int rank) {
  target_state* known = region.targets.find({static_cast<std::uint32_t>(rank), 0});
  return known != nullptr ? *known : meet(region, rank);
}

/// Until a part's owner has said where adapters reach it, accesses go to its RMA target.
target_state& rma_origin::meet(origin_region& region, int rank) {
  target_state& to =
      region.targets.obtain({static_cast<std::uint32_t>(rank), 0},
                            target_state{region, rank, region.comm.members.peer(rank)});
  if (!region.reachable_part) return to;
  if (const part_description* known = region.reachable_part(rank)) {
    to.part = *known;
    return to;
  }
  auto* question = new rma_operation(region, access::describing(rank, to.described));
  ++region.unsettled;
  operations_.push_back(*question);
  shown_operations_.add();
  add_request(to, *question, verb::get);
  return to;
}

/// An early exit from the way of every put. What the transport cannot take at once is copied.
void rma_origin::handle(const try_put& message) {
  origin_region& region = *message.region;
  const std::size_t bytes = message.source->size;
  target_state* const known = region.targets.find({static_cast<std::uint32_t>(message.rank), 0});
  if (known == nullptr) [[unlikely]]
    return;
  target_state& to = *known;
  link& with = channel_.to(to.peer);
  if (!to.waiting.empty() || to.part.registered.has_keys() || with.failure != nullptr ||
      bytes > rma_wire::max_eager_bytes || !flow_control::try_pay(with, rma_wire::cost_of(bytes)))
    return;
  channel_.send(with, rma_wire::put_header(region.comm.context, message.offset, bytes),
                *message.source, transport::urgency::relaxed);
  requests_.add();
  memory::add_unlocked(region.sent_unanswered, 1);
  to.unconfirmed = *message.sent = true;
  update_activity(to);
}

void rma_origin::handle(const inspect_region& message) {
  std::size_t targets = 0;
  for (const target_state* to = message.region->active.front(); to != nullptr;
       to = chain<target_state>::after(*to), ++targets) {
    if (!to->waiting.empty() || !to->under_way.empty() || to->unplaced || to->fault) return;
  }
  *message.lacks_only_confirmation = targets == message.region->unsettled;
}

void rma_origin::handle(const confirm_region& message) {
  for (target_state* next = message.region->active.front(); next != nullptr;) {
    target_state& to = *std::exchange(next, chain<target_state>::after(*next));
    to.unconfirmed = false;
    update_activity(to);
  }
}

void rma_origin::handle(const start_access& message) {
  rma_operation& work = *message.target;
  operations_.push_back(work);
  shown_operations_.add();
  const access& wish = work.what;
  if (wish.flushes_all) {
    add_flushes(work, verb::flush, every_rank);
  } else if (wish.what >= verb::flush) {
    add_flushes(work, wish.what, wish.rank);
  } else {
    add_request(target_of(work.home, wish.rank), work, wish.what);
  }
  note_unfinished();
}

void rma_origin::add_flushes(rma_operation& work, verb what, int rank) {
  ++work.requests; // Until all have been added.
  if (rank == every_rank) {
    for (target_state* next = work.home.active.front(); next != nullptr;)
      add_request(*std::exchange(next, chain<target_state>::after(*next)), work, what);
  } else if (target_state& to = target_of(work.home, rank); to.is_active) {
    add_request(to, work, what);
  }
  if (--work.requests == 0) finished_.push_back(&work);
}

void rma_origin::add_request(target_state& to, rma_operation& work, verb what) {
  insert(to.waiting, to.waiting.end(), {&work, what, &to});
  advance(to);
}

void rma_origin::insert(request_list& list, request_list::iterator place,
                        const request_task& task) {
  if (spares_.empty()) {
    spares_.emplace_back();
    spares_.front().position = spares_.begin();
  }
  static_cast<request_task&>(spares_.front()) = task;
  spares_.front().rank = task.to->rank;
  spares_.front().peer = task.to->peer;
  list.splice(place, spares_, spares_.begin());
  ++task.owner->requests;
}

void rma_origin::advance(target_state& to) {
  for (bool moved = true; moved;) {
    const bool has_done = !to.under_way.empty() && to.under_way.front().pending == 0;
    if (has_done && to.under_way.front().rejected) {
      moved = give_up_adapter(to);
    } else if (has_done) {
      const origin_request& done = to.under_way.front();
      if (done.what > verb::lock) keep_first(*done.owner->fault, std::exchange(to.fault, {}));
      if (done.owner->what.describes && done.owner->receipt == nullptr) to.part = to.described;
      if (done.what == verb::forget) to.unconfirmed = to.unplaced = false;
      retire(to.under_way, to.under_way.begin());
    } else {
      moved =
          !to.waiting.empty() && to.under_way.size() < max_requests_under_way && launch_next(to);
    }
  }
  update_activity(to);
}

void rma_origin::update_activity(target_state& to) {
  const bool is_active = to.needs_flush() || !to.under_way.empty() || !to.waiting.empty();
  if (std::exchange(to.is_active, is_active) == is_active) return;
  // An adapter may have taken what was waiting for credit, and the region may now end.
  if (const auto stalled = out_of_credit_.find(to.peer);
      !is_active && stalled != out_of_credit_.end()) {
    std::erase(stalled->second, &to);
    if (stalled->second.empty()) out_of_credit_.erase(stalled);
  }
  is_active ? to.home.active.push_back(to) : to.home.active.erase(to);
  is_active ? ++to.home.unsettled : --to.home.unsettled;
}

/// Returns false if the request has to wait: for those before it, or for credit.
bool rma_origin::launch_next(target_state& to) {
  origin_request* next = &to.waiting.front();
  const bool is_aside = next->owner->stands_aside();
  next->by_adapter = next->suits_adapter() && !to.is_with_target();
  if (!next->by_adapter && !is_aside && to.unplaced && next->what < verb::flush_local) {
    insert(to.waiting, to.waiting.begin(), {next->owner, verb::get, &to, 0, true});
    next = &to.waiting.front();
    next->by_adapter = true;
  }
  if (next->by_adapter) {
    to.under_way.splice(to.under_way.end(), to.waiting, next->position);
    to.unplaced = next->what == verb::put;
    launch_copy(*next);
    return true;
  }
  if (!is_aside && to.is_with_adapter()) return false;

  const access& wish = next->owner->what;
  const bool asks = wish.fetches() || next->what == verb::lock || next->what == verb::unlock ||
                    (next->what == verb::flush && to.unconfirmed);
  // A flush that asks nothing only keeps a place in the order.
  const bool has_frame = !next->owner->only_notifies && (asks || next->what < verb::flush);
  link& with = channel_.to(to.peer);
  if (has_frame && !try_paying(*next, with, asks)) return false;

  request_list& list = is_aside ? aside_ : to.under_way;
  list.splice(list.end(), to.waiting, next->position);
  if (const std::size_t end = next->skip + next->step_bytes();
      next->what == verb::update && end < wish.where.size)
    insert(to.waiting, to.waiting.begin(), {next->owner, next->what, &to, end});
  // A lock's answer may come after later ones, and so confirms nothing.
  if (!is_aside && (asks || wish.moves_data())) to.unconfirmed = !asks;
  if (has_frame) transmit(*next, with, asks);
  if (next->owner->only_notifies) launch_notice(*next);
  if (is_aside && next->pending == 0) retire(aside_, next->position);
  return true;
}

/// The RMA target gets what is left, and can also say why the part is out of reach. Returns false
/// while the adapter still has some of it.
bool rma_origin::give_up_adapter(target_state& to) {
  if (std::ranges::any_of(to.under_way, &origin_request::pending)) return false;
  to.part.registered = {};
  to.unplaced = false;
  to.unconfirmed = true;
  while (!to.under_way.empty()) {
    const auto last = std::prev(to.under_way.end());
    last->rejected = false;
    last->is_probe ? retire(to.under_way, last)
                   : to.waiting.splice(to.waiting.begin(), to.under_way, last);
  }
  return true;
}

// Ends.

void rma_origin::handle(const operation_done& message) {
  auto& request = *static_cast<origin_request*>(message.target->reply_context);
  note_result(request, *message.target);
  end_step(request);
  note_unfinished();
}

void rma_origin::note_result(origin_request& request, const operation& transfer) {
  if (request.by_adapter) {
    request.rejected = transfer.result != outcome::success;
  } else {
    note_fault(request, {transfer.result, request.rank, transfer.failure});
  }
}

void rma_origin::note_fault(origin_request& request, const access_fault& fault) {
  keep_first(request.owner->fault != nullptr ? *request.owner->fault : request.to->fault, fault);
}

void rma_origin::end_step(origin_request& request) {
  --steps_due_;
  --request.pending;
  if (!request.owner->stands_aside()) return advance(*request.to);
  if (request.pending == 0) retire(aside_, request.position);
}

void rma_origin::retire(request_list& list, request_list::iterator request) {
  if (--request->owner->requests == 0) finished_.push_back(request->owner);
  if (spares_.size() < max_spare_requests && request->message.size() <= rma_wire::max_eager_bytes) {
    spares_.splice(spares_.begin(), list, request);
  } else {
    list.erase(request);
  }
}

/// This comes last in each handler, since a region may end as soon as its last operation has.
bool rma_origin::review() {
  for (std::size_t i = 0; i < finished_.size(); ++i) { // NOLINT(*-loop-convert): it grows.
    rma_operation& work = *finished_[i];
    if (std::exchange(work.what.flushes_all, false)) {
      add_request(target_of(work.home, work.what.rank), work, verb::unlock);
    } else {
      finish(work);
    }
  }
  finished_.clear();
  return steps_due_ != 0 || !out_of_credit_.empty();
}

void rma_origin::finish(rma_operation& work) {
  const std::unique_ptr<rma_operation> ended(&work);
  operations_.erase(work);
  shown_operations_.subtract();
  if (work.what.what == verb::lock && work.fault != nullptr && !*work.fault)
    work.home.shown_locks.add(work.home.claim_of(work.what));
  if (!work.stands_aside()) --work.home.unsettled;
  if (work.sequel != nullptr) return send(collectives_, {work.sequel, work.receipt});
  if (work.receipt != nullptr) receipt::complete(*work.receipt);
}

} // namespace herald::actors
