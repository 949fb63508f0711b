#include "transport/verbs/link_copies.hpp"

#include <fmt/core.h>

#include "memory/os/mapping.hpp"

namespace herald::transport::verbs {
namespace {

/// A smaller stripe would not repay its registration.
constexpr std::size_t least_stripe_bytes = 128 << 10;

/// A copy goes without a rail whose adapter has been silent for this long.
constexpr std::chrono::milliseconds silence_of_a_dead_rail(250);

} // namespace

link_copies::~link_copies() {
  for (const slot& each : slots_) {
    if (each.pair() != nullptr) each.pair()->abandon();
  }
}

void link_copies::make_slots() {
  for (auto index = static_cast<unsigned>(slots_.size()); index < rails_.pairs.size(); ++index)
    slots_.emplace_back(context_, peer_, index);
}

void link_copies::offer(unsigned index) try {
  const auto [ours, theirs] = rails_.pairs[index];
  const port_address& to = rails_.their_ports[theirs];
  auto made =
      std::make_unique<rdma_queue_pair>(*context_.memory, context_.rails[ours], peer_, theirs, to);
  made->may_be_recalled = context_.settings.answers_while_away;
  slots_[index].offer(std::move(made), to);
} catch (const std::runtime_error& failure) {
  slots_[index].drop(failure.what());
}

void link_copies::offer_all() {
  make_slots();
  for (unsigned index = 0; index < slots_.size(); ++index) {
    if (context_.rails[rails_.pairs[index].ours].has_room_for_copies()) offer(index);
  }
}

void link_copies::hear(const control_links::received& news, const std::string& peers_cause,
                       bool is_leaving) {
  make_slots();
  expect(news.values[0] < slots_.size());
  const auto index = static_cast<unsigned>(news.values[0]);
  slot& place = slots_[index];
  if (news.kind == setup_message::recall) {
    place.peer_has_recalled = !place.is_ending();
    return;
  }
  if (place.is_vacant() && news.kind == setup_message::numbers)
    is_leaving ? place.drop({}) : offer(index);
  place.hear(news, peers_cause);
  advance(place);
}

void link_copies::advance(slot& place) {
  place.advance(true);
  if (!place.is_over()) return;
  place.vacate();
  place.peer_has_recalled = place.is_closing = place.has_said_recall = false;
}

/// Returns true while that waits for this side's copies. Those that have waited for the queue pair
/// start first, so that each one serves some.
bool link_copies::give_back_if_recalled(unsigned index) {
  slot& place = slots_[index];
  if (!place.is_ready_on_both_sides()) return false;
  place.is_closing |= waiting_.empty() && (place.peer_has_recalled || place.pair()->is_recalled());
  if (!place.is_closing || place.pair()->has_stripes()) return place.is_closing;
  if (place.peer_has_recalled) {
    place.drop({});
    advance(place);
  } else if (!std::exchange(place.has_said_recall, true)) {
    context_.control.say(peer_, setup_message::recall, {index});
  }
  return false;
}

bool link_copies::advance(bool is_leaving) {
  if (is_leaving) fail_waiting();
  for (slot& each : slots_) {
    if (is_leaving && !each.is_vacant()) each.drop({});
    advance(each);
    if (!each.has_probed_for(silence_of_a_dead_rail)) continue;
    context_.home().warn_once(fmt::format(
        "the adapter of peer {} does not answer {}, so large transfers go without that rail",
        peer_.index, each.pair()->home().where().name()));
  }
  while (!waiting_.empty() && try_to_start(waiting_.front())) waiting_.pop_front();
  bool has_more = !waiting_.empty();
  for (const slot& each : slots_) has_more |= each.is_ready() && each.pair()->post_more();
  for (unsigned index = 0; index < slots_.size(); ++index) has_more |= give_back_if_recalled(index);
  return has_more;
}

/// Returns false if the copy is to wait for a queue pair. It waits for none on a rail that has
/// failed it before.
///
/// Rails keep no order between them, so copies that need one all take the same, for as long as that
/// works. Messages keep theirs in any case, since they are matched by their envelopes.
bool link_copies::try_to_start(const remote_copy& work) {
  make_slots();
  const auto refuse = [&] {
    copy_job{work, out_of_order_, 0, true}.report(context_.home());
    return true;
  };
  if (work.in_order && out_of_order_.contains(work.remote.keys)) return refuse();
  const std::size_t bytes = work.local.size;
  const std::size_t wanted =
      work.in_order ? 1 : std::max<std::size_t>(bytes / least_stripe_bytes, 1);
  std::array<unsigned, memory::max_adapters> chosen{};
  unsigned count = 0;
  unsigned coming = 0;
  for (unsigned step = 0; step < slots_.size() && count + coming < wanted; ++step) {
    const auto index = static_cast<unsigned>((ordered_slot_ + step) % slots_.size());
    const auto [ours, theirs] = rails_.pairs[index];
    slot& place = slots_[index];
    if (work.remote.keys.at(theirs) == 0) continue;
    if (place.is_vacant() && context_.rails[ours].has_room_for_copies() &&
        clock::now() >= place.retry_at()) {
      offer(index);
      advance(place);
    }
    if (place.is_closing) return false;
    if (place.is_ready()) chosen.at(count++) = index;
    if (place.is_forming() && place.failures() == 0 &&
        !place.has_probed_for(silence_of_a_dead_rail))
      ++coming;
  }
  if (coming != 0) return false;
  if (count == 0) return refuse();
  if (work.in_order) ordered_slot_ = chosen[0];

  const auto job = std::make_shared<copy_job>(copy_job{work, out_of_order_, count});
  const std::size_t share = bytes / count / memory::page_bytes() * memory::page_bytes();
  for (unsigned stripe = 0; stripe < count; ++stripe) {
    slots_[chosen.at(stripe)].pair()->add(job, stripe * share,
                                          stripe + 1 == count ? bytes : (stripe + 1) * share);
  }
  if (count > 1) context_.meters->striped_bytes.add(bytes - share);
  return true;
}

void link_copies::fail_waiting() {
  for (; !waiting_.empty(); waiting_.pop_front())
    context_.home().copied(waiting_.front().ticket, false);
}

void link_copies::discard() {
  for (slot& each : slots_) each.discard();
  fail_waiting();
}

} // namespace herald::transport::verbs
