#include "actors/metrics/metrics_actor.hpp"

#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {

metrics_actor::metrics_actor(kernel& shared, wait_list& waiters,
                             const port<take_wait_snapshot>& first_stop, const setup& how)
    : actor(shared, "metrics"),
      waiters_(waiters),
      first_stop_(first_stop),
      inquiries_(how.place.job, how.place.rank, how.start_thread),
      snapshots_(
          add_counter({"surveys", "Times that the waits and the queues were written down."})) {
  if (inquiries_.listener()) how.watches.add(watch_set::tool, inquiries_.listener().get());
  const std::string& address = how.options.http_address;
  if (!address.empty())
    endpoint_.emplace(address, how.place.job, shared.counters, how.start_thread, how.log);
}

void metrics_actor::resume() {
  waiters_.hold_still([&](wait_list::entry* first) {
    begin_draft(first);
    if (!try_lend(first_stop_, {&draft_})) draft_.refused_by = &first_stop_.target();
    if (draft_.refused_by != nullptr) return draft_.refused_by->call_back(*this);
    finish_draft();
    draft_.result.taken_at_ns = nanoseconds_of(shared().time.roughly_now());
    encoded_.clear();
    draft_.result.encode(encoded_);
    shared().counters.post(memory::notice::waits, encoded_);
    snapshots_.add();
    waiters_.shown_activity = draft_.result.activity;
    for (auto* each = first; each != nullptr; each = chain<wait_list::entry>::after(*each))
      each->is_shown = true;
  });
}

void metrics_actor::begin_draft(const wait_list::entry* first) {
  wait_snapshot& result = draft_.result;
  result.activity = result.pulls = 0;
  result.waiters.clear();
  for (auto* list : {&result.awaited, &result.posted, &result.unexpected}) list->clear();
  draft_.refused_by = nullptr;
  draft_.waiter_count = 0;
  for (const auto* each = first;
       each != nullptr && draft_.waiter_count < wait_snapshot::max_waiters;
       each = chain<wait_list::entry>::after(*each)) {
    if (draft_.waiter_count == draft_.places.size()) draft_.places.emplace_back();
    snapshot_draft::waiter& place = draft_.places[draft_.waiter_count++];
    place.entry = {{}, nanoseconds_of(each->since), 0, 0, each->thread, 0, 0, each->traits};
    memory::set_field(place.entry.call, each->why.call());
    place.plan = each->why.plan();
    place.operations.clear();
    place.pending.clear();
    if (const variable_wait* wait = each->why.variable())
      place.pending.push_back(wait->describe(place.entry.variable));
    if (!each->why.list(place.operations)) place.entry.traits |= waiter_entry::partial;
    if (each->why.needs_any()) place.entry.traits |= waiter_entry::any;
  }
}

void metrics_actor::finish_draft() {
  wait_snapshot& result = draft_.result;
  for (snapshot_draft::waiter& each : draft_.waiters()) {
    const bool is_served = each.pending.size() < each.operations.size();
    if (each.entry.is(waiter_entry::any) && is_served) continue; // It is about to wake.
    const std::size_t count =
        std::min(each.pending.size(), wait_snapshot::max_awaited - result.awaited.size());
    if (count < each.pending.size()) each.entry.traits |= waiter_entry::partial;
    each.entry.first_awaited = static_cast<std::uint16_t>(result.awaited.size());
    each.entry.awaited_count = static_cast<std::uint16_t>(count);
    std::copy_n(each.pending.begin(), count, std::back_inserter(result.awaited));
    result.waiters.push_back(each.entry);
  }
}

} // namespace herald::actors
