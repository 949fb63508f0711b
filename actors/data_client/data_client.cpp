#include "actors/data_client/data_client.hpp"

namespace herald::actors {
namespace {

/// For each road. It bounds the copies of data here, and the answers that a server can owe.
constexpr std::size_t max_legs_under_way = 64;

constexpr std::size_t max_spare_legs = 2 * max_legs_under_way;

void keep_first(access_fault& kept, const access_fault& fault) {
  if (!kept) kept = fault;
}

} // namespace

data_client::data_client(board& notices, const directory& actors)
    : actor(notices, "data_client"),
      actors_(actors),
      requests_(add_counter({"sent_requests", "Requests that it has sent to data servers."})),
      shown_trips_(add_counter({"pending_accesses", "Accesses, locks and flushes under way.",
                                memory::metric_kind::level})) {}

data_client::~data_client() {
  while (const trip* work = trips_.pop_front()) delete work;
}

void data_client::handle(const start_trip& message) {
  trip& work = *message.target;
  trips_.push_back(work);
  shown_trips_.add();
  const access& wish = work.what;
  if (wish.flushes_all) {
    add_flushes(work, verb::flush, every_rank);
  } else if (wish.what >= verb::flush) {
    add_flushes(work, wish.what, wish.rank);
  } else {
    add_leg(roads_.try_emplace({&work.home, wish.rank}).first, work, wish.what);
  }
  finish_trips();
}

void data_client::add_flushes(trip& work, verb what, int rank) {
  const auto end = roads_.upper_bound({&work.home, rank == every_rank ? INT_MAX : rank});
  ++work.legs; // Until all have been added.
  for (auto next = roads_.lower_bound({&work.home, rank}); next != end;)
    add_leg(next++, work, what);
  if (--work.legs == 0) without_legs_.push_back(&work);
}

void data_client::add_leg(road_map::iterator to, trip& work, verb what) {
  leg_list& waiting = to->second.waiting;
  insert_leg(waiting, waiting.end(), {&work, what, to->first.second});
  advance(to);
}

void data_client::insert_leg(leg_list& list, leg_list::iterator place, const leg_task& task) {
  if (spare_legs_.empty()) {
    spare_legs_.emplace_back();
    spare_legs_.front().position = spare_legs_.begin();
  }
  static_cast<leg_task&>(spare_legs_.front()) = task;
  list.splice(place, spare_legs_, spare_legs_.begin());
  ++task.owner->legs;
}

void data_client::advance(road_map::iterator where) {
  road& way = where->second;
  for (bool moved = true; moved;) {
    const bool has_done = !way.under_way.empty() && way.under_way.front().pending == 0;
    if (has_done && way.under_way.front().rejected) {
      moved = give_up_adapter(way);
    } else if (has_done) {
      const leg& done = way.under_way.front();
      if (done.what > verb::lock) keep_first(*done.owner->fault, std::exchange(way.fault, {}));
      if (done.what == verb::forget) way.unconfirmed = way.unplaced = false;
      retire(way.under_way, way.under_way.begin());
    } else {
      moved = !way.waiting.empty() && way.under_way.size() < max_legs_under_way && launch_next(way);
    }
  }
  const bool needs_flush = way.unconfirmed || way.unplaced || way.fault;
  if (std::exchange(way.counted, needs_flush) != needs_flush)
    needs_flush ? ++where->first.first->unsettled : --where->first.first->unsettled;
  if (!needs_flush && way.under_way.empty()) roads_.erase(where);
}

/// Returns false if the leg has to wait for those before it.
bool data_client::launch_next(road& way) {
  const leg& next = way.waiting.front();
  if (next.suits_adapter() && !way.is_with_server()) {
    launch_copy(way);
  } else if (next.owner->stands_aside()) {
    launch_request(way);
  } else if (way.unplaced && next.what < verb::flush_local) {
    insert_leg(way.waiting, way.waiting.begin(), {next.owner, verb::get, next.rank, 0, true});
    launch_copy(way);
  } else {
    if (way.is_with_adapter()) return false;
    launch_request(way);
  }
  return true;
}

void data_client::launch_copy(road& way) {
  leg& next = way.waiting.front();
  way.under_way.splice(way.under_way.end(), way.waiting, way.waiting.begin());
  way.unplaced = next.what == verb::put;
  next.by_adapter = true;
  start(next, *next.prepare_copy());
}

/// The data server gets what is left, and can also say why the part is out of reach. Returns false
/// while the adapter still has some of it.
bool data_client::give_up_adapter(road& way) {
  if (std::ranges::any_of(way.under_way, &leg::pending)) return false;
  const leg& first = way.under_way.front();
  first.owner->home.places[static_cast<std::size_t>(first.rank)] = {};
  way.unplaced = false;
  way.unconfirmed = true;
  while (!way.under_way.empty()) {
    const auto last = std::prev(way.under_way.end());
    last->rejected = false;
    last->is_probe ? retire(way.under_way, last)
                   : way.waiting.splice(way.waiting.begin(), way.under_way, last);
  }
  return true;
}

void data_client::launch_request(road& way) {
  leg& next = way.waiting.front();
  next.by_adapter = false;
  leg_list& list = next.owner->stands_aside() ? aside_ : way.under_way;
  list.splice(list.end(), way.waiting, way.waiting.begin());
  const access& wish = next.owner->what;
  if (const std::size_t end = next.skip + next.step_bytes();
      next.what == verb::update && end < wish.where.size)
    insert_leg(way.waiting, way.waiting.begin(), {next.owner, next.what, next.rank, end});

  const bool asks = wish.fetches() || next.what == verb::lock || next.what == verb::unlock ||
                    (next.what == verb::flush && way.unconfirmed);
  // A lock's answer may come after later ones, and so confirms nothing.
  if (!next.owner->stands_aside() && (asks || wish.moves_data())) way.unconfirmed = !asks;
  for (operation* each : next.prepare(next_number_++, asks)) {
    if (each != nullptr) start(next, *each);
  }
  if (next.pending != 0) requests_.add();
}

void data_client::start(leg& part, operation& step) {
  step.reply_to = &actors_.data_client.step_done;
  step.reply_context = &part;
  ++part.pending;
  ++operations_out_;
  send(actors_.requests.start, {&step}); // Its answer is mail, since this turn is taken.
}

void data_client::handle(const operation_done& message) {
  const operation& step = *message.target;
  leg& part = *static_cast<leg*>(step.reply_context);
  trip& work = *part.owner;
  --operations_out_;
  --part.pending;
  access_fault own{step.result, part.rank, step.failure};
  access_protocol::verdict said;
  if (part.by_adapter) {
    part.rejected = static_cast<bool>(std::exchange(own, {}));
  } else if (&step == &part.answer && !own) {
    said = access_protocol::verdict::in(step.bits);
    own.result = said.own;
    if (said.own == outcome::peer_failed) own.rank = part.culprit;
    part.deliver();
  }

  if (work.stands_aside()) {
    keep_first(*work.fault, own);
    if (part.pending == 0) retire(aside_, part.position);
  } else {
    const auto where = roads_.find({&work.home, part.rank});
    access_fault& for_next_flush = where->second.fault;
    keep_first(for_next_flush, {said.earlier, part.rank});
    keep_first(work.fault != nullptr ? *work.fault : for_next_flush, own);
    advance(where);
  }
  finish_trips();
}

void data_client::retire(leg_list& list, leg_list::iterator part) {
  if (--part->owner->legs == 0) without_legs_.push_back(part->owner);
  if (spare_legs_.size() < max_spare_legs && part->message.size() <= 2 * update_step_bytes) {
    spare_legs_.splice(spare_legs_.begin(), list, part);
  } else {
    list.erase(part);
  }
}

/// This comes last in each handler, since a region may end as soon as its last trip has.
void data_client::finish_trips() {
  for (std::size_t i = 0; i < without_legs_.size(); ++i) { // NOLINT(*-loop-convert): it grows.
    trip& work = *without_legs_[i];
    if (std::exchange(work.what.flushes_all, false)) {
      add_leg(roads_.try_emplace({&work.home, work.what.rank}).first, work, verb::unlock);
    } else {
      finish(work);
    }
  }
  without_legs_.clear();
  set_unfinished(operations_out_ != 0);
}

void data_client::finish(trip& work) {
  const std::unique_ptr<trip> ended(&work);
  trips_.erase(work);
  shown_trips_.subtract();
  if (!work.stands_aside()) --work.home.unsettled;
  if (work.sequel != nullptr) return send(actors_.collectives.run, {work.sequel, work.receipt});
  if (work.receipt != nullptr) send(actors_.requests.finish, {work.receipt});
}

} // namespace herald::actors
