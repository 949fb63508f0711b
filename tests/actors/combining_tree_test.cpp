// One thread plays all ranks, on made-up machines.

#include "actors/client/shm_collective/combining_tree.hpp"

#include <bit>
#include <cstring>
#include <numeric>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace combining_tree_tests {

using actors::combining_tree;
using word = std::uint64_t;

/// Neither commutative nor associative, so any other order gives another result.
word mix(word left, word right) {
  return (left * 0x9e3779b97f4a7c15 ^ std::rotl(right, 23)) * 0xc2b2ae3d27d4eb4f + 1;
}

word by_recursive_doubling(const std::vector<word>& notes) {
  const std::size_t pairs = notes.size() - std::bit_floor(notes.size());
  std::vector<word> sums;
  for (std::size_t rank = 0; rank < notes.size(); ++rank) {
    sums.push_back(notes[rank]);
    if (rank < 2 * pairs) sums.back() = mix(notes[rank], notes[rank + 1]), ++rank;
  }
  for (; sums.size() > 1; sums.resize(sums.size() / 2)) {
    for (std::size_t i = 0; i < sums.size() / 2; ++i) sums[i] = mix(sums[2 * i], sums[2 * i + 1]);
  }
  return sums[0];
}

class host {
public:
  explicit host(std::vector<memory::machine_place> where) : places(std::move(where)) {
    for (int rank = 0; rank < std::ssize(places); ++rank) trees_.emplace_back(places, rank);
    memory_.resize(trees_[0].bytes());
  }

  /// The ranks come in any order.
  void allreduce(dice& random) {
    const auto apply = [](const void* left, void* right, std::size_t, const void*) {
      *static_cast<word*>(right) = mix(*static_cast<const word*>(left), *static_cast<word*>(right));
    };
    const memory::layout element = memory::layout::plain(sizeof(word));
    const actors::reduction op{.apply = apply, .element = &element};
    const combining_tree::turn now{++round_, {sizeof(word), 0}, op, sizeof(word)};
    std::vector<word> notes(places.size());
    std::vector<std::size_t> order(places.size());
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 0; i < order.size(); ++i) {
      notes[i] = random.below(SIZE_MAX);
      std::swap(order[i], order[random.below(i + 1)]);
    }
    lines.assign(places.size(), {});
    for (const std::size_t rank : order) {
      trees_[rank].arrive(seen_by(rank), now, memory::buffer::of(&notes[rank], sizeof(word)));
      combining_tree::slot_of(seen_by(rank), int(rank), round_).posted = word{round_} << 32;
    }
    const word expected = by_recursive_doubling(notes);
    std::size_t wrong = 0;
    for (const std::size_t rank : order) {
      for (std::size_t i = 0; i < trees_[rank].top_count(); ++i)
        wrong += trees_[rank].top_slot(seen_by(rank), i, round_).posted >> 32 != round_;
      word sum = 0;
      trees_[rank].add_up(seen_by(rank), now, reinterpret_cast<std::byte*>(&sum));
      wrong += sum != expected;
    }
    REQUIRE(wrong == 0);
  }

  /// How many lines are touched from more than one of the parts at a level.
  std::size_t lines_across(std::size_t level) const {
    std::map<std::size_t, std::set<std::uint16_t>> users;
    for (std::size_t rank = 0; rank < places.size(); ++rank) {
      for (const std::size_t line : lines[rank]) users[line].insert(places[rank][level]);
    }
    return std::size_t(
        std::ranges::count_if(users, [](auto& each) { return each.second.size() > 1; }));
  }

  const std::vector<memory::machine_place> places;
  std::vector<std::set<std::size_t>> lines; ///< That each rank has touched in the latest round.

private:
  std::function<std::byte*(std::size_t, std::size_t)> seen_by(std::size_t rank) {
    return [this, rank](std::size_t offset, std::size_t length) {
      for (std::size_t at = offset; at < offset + length; ++at) lines[rank].insert(at / 64);
      return &memory_.at(offset + length - 1) - (length - 1);
    };
  }

  std::vector<combining_tree> trees_;
  bytes memory_;
  std::uint32_t round_ = 0;
};

TEST_CASE("a tree of any shape adds up in the order of recursive doubling", "[combining_tree]") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  dice random(seed);
  std::vector<memory::machine_place> places(2 + random.below(seed % 4 == 0 ? 140 : 24));
  for (std::size_t level = 0; level < places[0].size(); ++level) {
    const std::size_t parts = random.one_in(2) ? 1 : 1 + random.below(12);
    for (memory::machine_place& each : places) each[level] = std::uint16_t(random.below(parts));
  }
  host ranks(places);
  for (int round = 0; round < 3; ++round) ranks.allreduce(random);
}

TEST_CASE("a rank touches few cache lines, and few of those cross a socket", "[combining_tree]") {
  const auto [machine, size, is_by_socket, most_lines, most_across] =
      GENERATE(table<const char*, unsigned, bool, std::size_t, std::size_t>({
          {"pack:2 numa:4 l3:2 l2:8 core:1 pu:1", 128, false, 22, 2},
          {"pack:2 numa:4 l3:4 l2:8 core:1 pu:1", 256, false, 24, 2},
          {"pack:2 numa:1 l3:1 l2:56 core:1 pu:2", 112, false, 32, 2},
          {"pack:4 numa:1 l3:1 l2:16 core:4 pu:1", 256, false, 28, 4},
          {"pack:2 numa:4 l3:2 l2:8 core:1 pu:1", 128, true, 64, 18},
      }));
  CAPTURE(machine, is_by_socket);
  const unsigned threads = std::string_view(machine).ends_with("pu:2") ? 2 : 1;
  std::vector<memory::cpu_range> bindings;
  for (unsigned rank = 0; rank < size; ++rank) {
    const unsigned core = is_by_socket ? rank % 2 * size / 2 + rank / 2 : rank;
    bindings.push_back({core * threads, core * threads + threads - 1});
  }
  host ranks(memory::places_of(bindings, machine));
  REQUIRE(ranks.places.front()[0] != ranks.places.back()[0]);
  dice random(0);
  std::size_t most = 0;
  std::size_t all = 0;
  constexpr int rounds = 10;
  for (int round = 0; round < rounds; ++round) {
    ranks.allreduce(random);
    for (const std::set<std::size_t>& each : ranks.lines) {
      most = std::max(most, each.size());
      all += each.size();
    }
  }
  INFO("a rank touches " << double(all) / rounds / size << " lines on average");
  CHECK(most <= most_lines);
  CHECK(ranks.lines_across(0) <= most_across);
}

} // namespace combining_tree_tests
} // namespace herald::test
