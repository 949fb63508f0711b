#include "actors/channel/flow_control.hpp"

#include "memory/pools/block_pool.hpp"

namespace herald::actors {
namespace {

constexpr std::uint64_t max_credit = std::uint64_t{1} << 48;

/// It leaves room for what a receiver adds to the largest message.
constexpr std::uint64_t max_message_cost =
    memory::block_pool::footprint(frame::max_message_bytes + 4096);

constexpr std::int64_t first_window = 16 << 10;

/// A sender counts as idle beside another that uses up its window this many times as fast.
constexpr std::int64_t idle_factor = 4;

} // namespace

bool flow_control::on_frame(link& from, const frame::header& header) {
  const bool is_recall = frame::number_of(header) == recall;
  const std::uint64_t bytes = frame::value_of(header);
  if (frame::type_of<frame::type>(header) == frame::type::need_credit) {
    is_recall ? on_return(from, bytes) : on_request(from, bytes);
    return false;
  }
  is_recall ? on_recall(from, bytes) : on_credit(from, bytes);
  return !is_recall;
}

void flow_control::ask(link& to, std::int64_t need) {
  if (to.for_credit != link::asking::no || to.failure != nullptr) return;
  to.for_credit = link::asking::asked;
  ++asked_;
  channel_.send_control(
      to, frame::make(frame::type::need_credit, plain, static_cast<std::uint64_t>(need)),
      transport::urgency::urgent);
}

void flow_control::on_credit(link& from, std::uint64_t bytes) {
  if (bytes > max_credit - static_cast<std::uint64_t>(from.credit))
    throw frame::violation("it gave absurd credit");
  if (from.for_credit == link::asking::asked) --asked_;
  from.for_credit = bytes == 0 ? link::asking::denied : link::asking::no;
  from.credit += static_cast<std::int64_t>(bytes);
}

/// A sender that is asking keeps all. Otherwise two could take each other's credit for ever, each
/// before it had enough for its message.
void flow_control::on_recall(link& from, std::uint64_t kept) {
  const auto credit = static_cast<std::uint64_t>(from.credit);
  if (credit <= kept || from.for_credit == link::asking::asked) return;
  from.credit = static_cast<std::int64_t>(kept);
  channel_.send_control(from, frame::make(frame::type::need_credit, recall, credit - kept),
                        transport::urgency::relaxed);
}

void flow_control::on_return(link& from, std::uint64_t bytes) {
  const auto owed = static_cast<std::uint64_t>(std::max<std::int64_t>(from.debt.credit, 0));
  const auto returned = static_cast<std::int64_t>(std::min(bytes, owed));
  from.debt.credit -= returned;
  release(returned);
}

void flow_control::on_request(link& from, std::uint64_t need) {
  if (need == 0 || need > max_message_cost) throw frame::violation("it asked for absurd credit");
  if (budget::is_over_limit(from.debt)) {
    from.was_capped = true;
    return send_credit(from, 0);
  }
  // If enough is on its way already, any answer will do.
  const std::int64_t lack =
      std::max<std::int64_t>(static_cast<std::int64_t>(need) - from.debt.credit, 1);
  if (grant(from, lack)) return;
  budget_.waiters() |= owner_; // Before the last try, so that no later release goes unheard.
  if (grant(from, lack)) return;
  if (!std::exchange(from.was_denied, true)) denied_.push_back(&from);
  settle_above_ = 0;
  send_credit(from, 0);
}

void flow_control::lift_cap(link& client) {
  client.was_capped = false;
  if (client.failure == nullptr) on_request(client, 1);
}

void flow_control::on_peer_lost(link* with, bool is_rank) {
  if (with == nullptr) return release(is_rank ? budget_.initial_credit() : 0);
  if (std::exchange(with->for_credit, link::asking::no) == link::asking::asked) --asked_;
  std::erase(denied_, with);
  narrow(*with);
  release(std::exchange(with->debt.credit, 0));
}

bool flow_control::grant(link& to, std::int64_t need) {
  if (need == 0 && budget::is_over_limit(to.debt)) return false;
  give_back();
  widen(to);
  const std::int64_t bytes = budget_.grant(to.debt, need);
  granted_ += bytes;
  if (bytes != 0) send_credit(to, bytes);
  return bytes != 0;
}

void flow_control::widen(link& to) {
  budget::account& debt = to.debt;
  const std::int64_t had = debt.window;
  const std::int64_t wanted = std::min(std::max(2 * had, first_window), debt.max_window);
  const std::int64_t own_age = granted_ - std::exchange(debt.granted_at, granted_);
  narrow(to);
  const auto fits = [&] { return pooled_ + wanted - debt.least_window <= budget_.pool(); };
  while (!fits() && !widened_.empty()) {
    link& idlest = *widened_.front();
    if (granted_ - idlest.debt.granted_at <= idle_factor * own_age) break;
    narrow(idlest);
    const auto kept = static_cast<std::uint64_t>(idlest.debt.window);
    channel_.send_control(idlest, frame::make(frame::type::credit, recall, kept),
                          transport::urgency::relaxed);
  }
  debt.window = fits() ? wanted : had;
  pooled_ += debt.window - debt.least_window;
  if (debt.window != debt.least_window) widened_.push_back(to);
}

void flow_control::narrow(link& to) {
  budget::account& debt = to.debt;
  if (debt.window == debt.least_window) return;
  widened_.erase(to);
  pooled_ -= std::exchange(debt.window, debt.least_window) - debt.least_window;
}

/// A sender that was turned down does not ask again, so it has to be told when there is room.
void flow_control::settle() {
  give_back();
  for (; !denied_.empty(); denied_.pop_front()) {
    budget_.waiters() |= owner_;
    // Any grant ends the denial. If it is too little for the next message, the sender asks again.
    if (!budget_.has_recovered() || !grant(*denied_.front(), 1)) return;
    denied_.front()->was_denied = false;
  }
  settle_above_ = budget_.slack();
}

void flow_control::give_back() {
  if (released_ == 0) return;
  budget_.release(std::exchange(released_, 0));
  if ((budget_.waiters() & ~owner_) == 0 || !budget_.has_recovered()) return;
  kernel_.for_each(budget_.waiters().fetch_and(owner_) & ~owner_,
                   [](actor& each) { each.schedule(); });
}

void flow_control::send_credit(link& to, std::int64_t bytes) {
  channel_.send_control(to,
                        frame::make(frame::type::credit, plain, static_cast<std::uint64_t>(bytes)),
                        transport::urgency::relaxed);
}

} // namespace herald::actors
