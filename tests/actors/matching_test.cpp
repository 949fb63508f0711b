// The matching tables against their definition: a list, searched from its oldest entry.

#include <deque>
#include <list>

#include "actors/channel/budget.hpp"
#include "actors/protocols/matching/posted_queue.hpp"
#include "actors/protocols/matching/unexpected_queue.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace {

using namespace actors;

envelope random_envelope(dice& random) {
  return {random.below(2), random.below(6) << (random.one_in(2) ? 60 : 0),
          static_cast<int>(random.below(3))};
}

pattern random_pattern(dice& random) {
  constexpr std::array<std::uint64_t, 4> masks{~0ULL, 1, 6, 0xfULL << 60};
  pattern match{random_envelope(random), random.one_in(4) ? masks.at(random.below(4)) : 0};
  if (random.one_in(4)) match.wanted.source = any_source;
  return match;
}

bool model_accepts(const pattern& match, const envelope& label) {
  if (match.wanted.context != label.context) return false;
  if (match.wanted.source != any_source && match.wanted.source != label.source) return false;
  return (match.wanted.bits | match.ignore) == (label.bits | match.ignore);
}

template <class Node, class Test>
Node* take_first(std::list<Node*>& model, Test test) {
  const auto found = std::ranges::find_if(model, test);
  if (found == model.end()) return nullptr;
  Node* node = *found;
  model.erase(found);
  return node;
}

/// The tables fill and drain in turn, so that both their shallow and their hashed forms are used.
bool adds(dice& random, int step) {
  return random.below(100) < (step / 150 % 2 == 0 ? 60U : 5U);
}

TEST_CASE("a message goes to the oldest receive that accepts it", "[matching]") {
  const unsigned seed = GENERATE(range(0U, 100U));
  CAPTURE(seed);
  dice random(seed);
  posted_queue table;
  std::deque<operation> receives;
  std::list<operation*> model;
  for (int step = 0; step < 1000; ++step) {
    if (adds(random, step)) {
      model.push_back(&receives.emplace_back());
      model.back()->match = random_pattern(random);
      table.add(*model.back());
    } else if (random.one_in(8)) {
      if (operation* any = take_first(model, [&](auto*) { return random.one_in(5); }))
        table.remove(*any);
    } else {
      const envelope label = random_envelope(random);
      REQUIRE(table.take(label) ==
              take_first(model, [&](auto* each) { return model_accepts(each->match, label); }));
    }
    REQUIRE(table.empty() == model.empty());
  }
}

TEST_CASE("a receive takes the oldest message that it accepts", "[matching]") {
  const unsigned seed = GENERATE(range(0U, 100U));
  CAPTURE(seed);
  dice random(seed);
  unexpected_queue table;
  std::deque<held_message> messages;
  std::list<held_message*> model;
  for (int step = 0; step < 1000; ++step) {
    held_message* taken = nullptr;
    if (adds(random, step)) {
      model.push_back(&messages.emplace_back());
      model.back()->label = random_envelope(random);
      model.back()->number = messages.size();
      table.add(*model.back());
    } else if (random.one_in(8) && !messages.empty()) {
      const held_message& sought = messages[random.below(messages.size())];
      taken = take_first(model, [&](auto* each) { return each == &sought; });
      REQUIRE(table.find(sought.label, sought.number) == taken);
    } else {
      const pattern match = random_pattern(random);
      taken = take_first(model, [&](auto* each) { return model_accepts(match, each->label); });
      REQUIRE(table.find(match) == taken);
    }
    if (taken != nullptr) table.remove(*taken);
  }
}

TEST_CASE("credit and held messages together never exceed the budget", "[matching]") {
  const unsigned seed = GENERATE(range(0U, 20U));
  dice random(seed);
  constexpr std::int64_t limit = 1 << 20;
  budget funds(limit, 4);
  std::vector<budget::account> senders(4, funds.open());
  std::int64_t held = 0;
  std::int64_t peak = 0;
  for (int step = 0; step < 3000; ++step) {
    budget::account& sender = senders[random.below(4)];
    const auto cost = static_cast<std::int64_t>(1 + random.below(20'000));
    if (random.one_in(4) && held >= cost) {
      held -= cost;
      funds.release(cost);
    } else if (sender.credit >= cost || funds.grant(sender, cost) != 0) {
      sender.credit -= cost;
      held += cost;
    }
    std::int64_t total = held;
    for (const budget::account& each : senders) total += each.credit;
    REQUIRE(total <= limit);
    peak = std::max(peak, held);
  }
  CHECK(peak > limit * 3 / 4);
}

} // namespace
} // namespace herald::test
