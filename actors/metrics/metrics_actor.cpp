#include "actors/metrics/metrics_actor.hpp"

#include "memory/record_bytes.hpp"

namespace herald::actors {

metrics_actor::metrics_actor(board& notices, const directory& actors, const core_options& options,
                             const std::string& job, const thread_starter& start_thread)
    : actor(notices, "metrics"),
      actors_(actors),
      desk_(job, start_thread),
      surveys_(add_counter({"surveys", "Times that the waits and the queues were written down."})) {
  const std::string& address = options.metrics.http_address;
  if (!address.empty())
    endpoint_.emplace(address, job, notices.counters, start_thread, options.log);
}

void metrics_actor::resume() {
  notices().waits.hold_still([&](wait_list::entry* first) {
    begin_draft(first);
    const port<take_survey>& first_stop = actors_.collectives.survey;
    if (!try_lend(first_stop, {&draft_})) return first_stop.target().call_back(*this);
    if (!draft_.complete) return actors_.requests.survey.target().call_back(*this);

    draft_.result.taken_at_ns = nanoseconds_of(notices().time.roughly_now());
    encoded_.clear();
    draft_.result.encode(encoded_);
    notices().counters.post(memory::notice::survey, encoded_);
    surveys_.add();
    notices().waits.surveyed_activity = draft_.result.activity;
    for (auto* each = first; each != nullptr; each = chain<wait_list::entry>::after(*each))
      each->surveyed = true;
  });
}

void metrics_actor::begin_draft(const wait_list::entry* first) {
  draft_.complete = false;
  draft_.waiter_count = 0;
  for (const auto* each = first; each != nullptr && draft_.waiter_count < survey::max_waiters;
       each = chain<wait_list::entry>::after(*each)) {
    if (draft_.waiter_count == draft_.places.size()) draft_.places.emplace_back();
    survey_draft::waiter& place = draft_.places[draft_.waiter_count++];
    place.entry = {{}, nanoseconds_of(each->since), 0, 0, each->thread, 0, 0, each->traits};
    memory::set_field(place.entry.call, each->why.call());
    place.plan = each->why.plan();
    place.operations.clear();
    if (!each->why.list(place.operations)) place.entry.traits |= waiter_entry::partial;
    if (each->why.needs_any()) place.entry.traits |= waiter_entry::any;
  }
}

} // namespace herald::actors
