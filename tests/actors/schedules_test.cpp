// Every algorithm against its definition, on groups and hosts that are drawn at random. One thread
// drives all the runtimes.

#include <numeric>
#include <random>

#include "actors/protocols/collective/algorithms.hpp"
#include "actors/protocols/collective/host_map.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test::schedules {
namespace {

namespace algorithm = actors::collective;
using memory::buffer;
using words = std::vector<std::uint64_t>;

/// A word is a map `x -> low * x + high`. To compose them is not commutative.
std::uint64_t composed(std::uint64_t left, std::uint64_t right) {
  return ((left * right) & 0xffffffff) | ((left >> 32) * (right & 0xffffffff) + (right >> 32))
                                             << 32;
}

struct rule {
  bool commutative;
  std::uint64_t operator()(std::uint64_t left, std::uint64_t right) const {
    return commutative ? left + right : composed(left, right);
  }
};

/// One rank of one trial. Its arrays have a gap after each word if it is `spaced`.
struct member {
  member(int index, actors::communicator view, bool has_gaps, rule op)
      : runtime(index), comm(std::move(view)), spaced(has_gaps), combine(op) {}

  std::size_t step() const { return spaced ? 2 : 1; }

  buffer view(words& array, std::size_t first, std::size_t count) const {
    return buffer::of(array.data() + first * step(), count * 8, spaced ? &layout : nullptr);
  }

  /// Equal parts if `counts` is empty.
  algorithm::parts cut(words& array, std::size_t count, const std::vector<std::size_t>& counts) {
    if (counts.empty()) return {view(array, 0, count), std::ptrdiff_t(count * step() * 8)};
    std::vector<buffer>& list = lists.emplace_back();
    std::size_t first = 0;
    for (const std::size_t each : counts)
      list.push_back(view(array, std::exchange(first, first + each), each));
    return algorithm::parts::of(list);
  }

  words spread(const words& dense) const {
    words array(dense.size() * step(), 0);
    for (std::size_t i = 0; i < dense.size(); ++i) array[i * step()] = dense[i];
    return array;
  }

  int runtime;
  actors::communicator comm;
  bool spaced;
  rule combine;
  memory::layout layout = memory::layout::record({{0, 8}}, spaced ? 16 : 8);
  words values{}, input{}, output{}, expected{};
  std::deque<std::vector<buffer>> lists{};
  actors::schedule plan{};
  operation receipt{};
};

void combine_words(const void* left, void* right, std::size_t count, const void* context) {
  const auto& rank = *static_cast<const member*>(context);
  const auto* in = static_cast<const std::uint64_t*>(left);
  auto* out = static_cast<std::uint64_t*>(right);
  for (std::size_t i = 0; i < count * rank.step(); i += rank.step())
    out[i] = rank.combine(in[i], out[i]);
}

enum kind {
  barrier,
  broadcast,
  gather,
  scatter,
  allgather,
  alltoall,
  reduce,
  allreduce,
  reduce_scatter,
  scan,
  exclusive_scan,
  kinds
};

constexpr int job_size = 10;

class trial {
public:
  trial(const local_job& job, unsigned seed) : job_(job), random_(seed), what_(kind(seed % kinds)) {
    std::vector<actors::peer_id> peers(job_size);
    std::vector<int> hosts(job_size);
    const auto host_count = static_cast<unsigned>(below(2) * below(4) + 1);
    for (unsigned index = 0; index < job_size; ++index) {
      peers[index] = {index, 0};
      hosts[index] = static_cast<int>(index * host_count / job_size);
    }
    if (below(2) == 0) std::ranges::shuffle(peers, random_);
    peers.resize(below(3) == 0 ? job_size : below(job_size) + 1);
    const bool inter = peers.size() > 1 && what_ < scan && below(4) == 0;
    const auto border =
        peers.begin() + std::ptrdiff_t(inter ? below(peers.size() - 1) + 1 : peers.size());
    const std::array groups{actors::group({peers.begin(), border}),
                            actors::group({border, peers.end()})};
    const rule combine{below(2) == 0};
    for (std::size_t side = 0; side < 2; ++side) {
      for (int rank = 0; rank < groups[side].size(); ++rank) {
        actors::communicator comm{groups[inter ? 1 - side : 0], rank,
                                  (seed + 10) * actors::subcontext_count};
        if (inter) comm.home = groups[side];
        comm.hosts = actors::host_map::of(groups[side], memory::run_list(hosts));
        const auto runtime = static_cast<int>(groups[side].peer(rank).index);
        all_.push_back(std::make_unique<member>(runtime, comm, below(3) == 0, combine));
        sides_[side].push_back(all_.back().get());
      }
    }
    const bool by_parts = what_ != broadcast && what_ != reduce && what_ != allreduce;
    count_ = std::array<std::size_t, 6>{0, 1, 5, 700, 9001, 41'003}[below(by_parts ? 5 : 6)];
    root_ = sides_[0][below(sides_[0].size())];
    in_place_ = !inter && below(2) == 0;
    unequal_ = by_parts && below(2) == 0;
    users_code_ = below(2) == 0;
  }

  /// Runs each schedule twice, as a persistent request would.
  void check() {
    INFO("kind " << what_ << ", " << sides_[0].size() << " + " << sides_[1].size()
                 << " ranks, count " << count_);
    for (const auto& each : all_) each->values = drawn(input_size(*each));
    for (const auto& each : all_) build(*each);
    std::vector<words> outputs;
    outputs.reserve(all_.size());
    for (const auto& each : all_) outputs.push_back(each->output);
    for (int round = 0; round < 2; ++round) {
      for (std::size_t i = 0; i < all_.size(); ++i) {
        std::ranges::copy(outputs[i], all_[i]->output.begin());
        job_[all_[i]->runtime].start(all_[i]->plan, all_[i]->receipt);
      }
      for (const auto& each : all_) job_.finish(each->receipt);
      for (const auto& each : all_) {
        REQUIRE(each->plan.result() == outcome::success);
        REQUIRE((each->input == each->spread(each->values)));
        const words expected = each->spread(each->expected);
        REQUIRE(std::equal(expected.begin(), expected.end(), each->output.begin()));
      }
    }
  }

private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  words drawn(std::size_t count) {
    words values(count);
    for (std::uint64_t& each : values) each = random_() | 1;
    return values;
  }

  bool is_first(const member& rank) const { return std::ranges::count(sides_[0], &rank) != 0; }
  const std::vector<member*>& others(const member& rank) const {
    return sides_[rank.comm.is_inter() && is_first(rank) ? 1 : 0];
  }

  /// The size of the part that goes between two ranks, either way.
  std::size_t part(const member& one, const member& other) const {
    return unequal_ ? count_ * (std::size_t(one.runtime + other.runtime) % 3) / 2 : count_;
  }
  std::size_t part(const member& owner) const { return part(owner, *root_); }

  /// How each group's sums are shared out. Two groups need equal totals.
  std::vector<std::size_t> shares(const member& rank) const {
    std::vector<std::size_t> counts;
    for (const member* each : sides_[is_first(rank) ? 0 : 1])
      counts.push_back(rank.comm.is_inter() ? count_ * others(rank).size() : part(*each));
    return counts;
  }

  std::vector<std::size_t> counts_at(const member& rank) const {
    if (what_ == reduce_scatter) return shares(rank);
    std::vector<std::size_t> counts;
    for (const member* each : others(rank))
      counts.push_back(what_ == alltoall ? part(*each, rank) : part(*each));
    return counts;
  }

  std::size_t offset_at(const member& rank, int index) const {
    const std::vector<std::size_t> counts = counts_at(rank);
    return std::accumulate(counts.begin(), index < 0 ? counts.end() : counts.begin() + index,
                           std::size_t{0});
  }

  std::size_t input_size(const member& rank) const {
    if (what_ == scatter || what_ == alltoall || what_ == reduce_scatter)
      return offset_at(rank, -1);
    return what_ == gather || what_ == allgather ? part(rank) : count_;
  }

  words sum_of(std::span<member* const> ranks) const {
    words sum = ranks.empty() ? words() : ranks[0]->values;
    for (std::size_t rank = 1; rank < ranks.size(); ++rank)
      std::ranges::transform(sum, ranks[rank]->values, sum.begin(), root_->combine);
    return sum;
  }

  words expected_at(const member& rank, bool is_beside) const {
    const int own = rank.comm.rank;
    words result;
    const auto append = [&](const words& from, std::size_t first, std::size_t count) {
      std::ranges::copy(std::span(from).subspan(first, count), std::back_inserter(result));
    };
    if (((what_ == gather || what_ == reduce) && &rank != root_) || what_ == barrier) return {};
    if (what_ == broadcast) return is_beside ? words() : root_->values;
    if (what_ == reduce || what_ == allreduce) return sum_of(others(rank));
    if (what_ >= scan)
      return sum_of(std::span(sides_[0]).first(std::size_t(own) + (what_ == scan ? 1 : 0)));
    if (what_ == reduce_scatter) {
      append(sum_of(others(rank)), offset_at(rank, own), shares(rank)[std::size_t(own)]);
    } else if (what_ == scatter) {
      if (!(rank.comm.is_inter() && is_first(rank)))
        append(root_->values, offset_at(*root_, own), part(rank));
    } else {
      for (const member* each : others(rank)) {
        if (what_ == alltoall) append(each->values, offset_at(*each, own), part(*each, rank));
        if (what_ != alltoall) append(each->values, 0, part(*each));
      }
    }
    return result;
  }

  void build(member& rank) {
    const bool is_root = &rank == root_;
    const bool is_home = rank.comm.is_inter() && is_first(rank);
    const int root = !is_home  ? root_->comm.rank
                     : is_root ? algorithm::root_is_here
                               : algorithm::root_is_beside;
    rank.expected = expected_at(rank, is_home && !is_root);
    rank.input = rank.spread(rank.values);
    rank.output.resize(std::max(rank.expected.size(), rank.values.size()) * rank.step());
    const bool stays = (in_place_ && what_ >= alltoall) || (what_ == broadcast && is_root);
    if (stays) std::ranges::copy(rank.input, rank.output.begin());

    const buffer in = rank.view(rank.input, 0, rank.values.size());
    const buffer out =
        rank.view(rank.output, 0, what_ == reduce || what_ >= scan ? count_ : rank.expected.size());
    const algorithm::own_data mine = stays ? algorithm::own_data() : in;
    const std::vector<std::size_t> counts = counts_at(rank);
    const auto cut = [&](words& array) {
      return rank.cut(array, counts[0], unequal_ ? counts : std::vector<std::size_t>());
    };
    actors::schedule& plan = rank.plan;
    plan.begin(rank.comm, {},
               {combine_words, &rank, &rank.layout, rank.combine.commutative, users_code_});
    switch (what_) {
      case barrier: return algorithm::barrier(plan);
      case broadcast: return algorithm::broadcast(plan, out, root);
      case gather:
        return (unequal_ ? algorithm::gatherv : algorithm::gather)(
            plan, in, is_root ? cut(rank.output) : algorithm::parts{}, root);
      case scatter:
        return (unequal_ ? algorithm::scatterv : algorithm::scatter)(plan, cut(rank.input), out,
                                                                     root);
      case allgather: return algorithm::allgather(plan, in, cut(rank.output));
      case alltoall:
        return algorithm::alltoall(plan, stays ? std::nullopt : std::optional(cut(rank.input)),
                                   cut(rank.output));
      case reduce: return algorithm::reduce(plan, mine, out, root);
      case allreduce: return algorithm::allreduce(plan, mine, out);
      case reduce_scatter:
        return algorithm::reduce_scatter(plan, cut(stays ? rank.output : rank.input), out);
      case scan: return algorithm::scan(plan, mine, out);
      default: return algorithm::exclusive_scan(plan, mine, out);
    }
  }

  const local_job& job_;
  std::mt19937_64 random_;
  kind what_;
  std::vector<std::unique_ptr<member>> all_;
  std::array<std::vector<member*>, 2> sides_;
  member* root_;
  std::size_t count_;
  bool in_place_;
  bool unequal_;
  bool users_code_;
};

TEST_CASE("every collective gives what its definition says, whatever the algorithm",
          "[collective]") {
  const local_job job(job_size, {{"HERALD_PROGRESS", "manual"}});
  for (unsigned seed = 0; seed < 30 * kinds; ++seed) {
    INFO("seed " << seed);
    trial(job, seed).check();
  }
}

/// Runs a schedule on each of the first `ranks`, and returns their results.
template <class Build>
std::vector<outcome> run_on(const local_job& job, int ranks, Build build) {
  struct runner {
    std::optional<actors::communicator> world;
    actors::schedule plan;
    operation receipt;
  };
  std::vector<runner> all(static_cast<std::size_t>(ranks));
  for (int rank = 0; runner& each : all) {
    build(each.plan, each.world.emplace(job[rank].world()));
    job[rank++].start(each.plan, each.receipt);
  }
  std::vector<outcome> results;
  for (const runner& each : all) {
    job.finish(each.receipt);
    results.push_back(each.plan.result());
  }
  return results;
}

TEST_CASE("a reduction finishes each host before it joins two", "[collective]") {
  // A word is the set of ranks in it. The even ranks are on one host, and the odd on another.
  const auto unite = [](const void* left, void* right, std::size_t, const void*) {
    const std::uint64_t one = *static_cast<const std::uint64_t*>(left);
    std::uint64_t& both = *static_cast<std::uint64_t*>(right) |= one;
    if ((both & 0b010101) != 0 && (both & 0b101010) != 0)
      CHECK((one == 0b010101 || one == 0b101010));
  };
  const local_job job(6, {{"HERALD_PROGRESS", "manual"}});
  const memory::layout word = memory::layout::plain(8);
  words sets{1, 2, 4, 8, 16, 32};
  run_on(job, 6, [&](actors::schedule& plan, actors::communicator& world) {
    world.hosts =
        actors::host_map::of(world.members, memory::run_list(std::array{7, 3, 7, 3, 7, 3}));
    plan.begin(world, {}, {unite, nullptr, &word});
    algorithm::allreduce(plan, std::nullopt, buffer::of(&sets[std::size_t(world.rank)], 8));
  });
  CHECK(sets == words(6, 0b111111));
  CHECK(!actors::host_map::of(actors::group(7), memory::run_list(std::array{7, 3, 7, 3, 7, 3})));
}

TEST_CASE("all ranks that needed a lost one get an error, however far from it", "[collective]") {
  const local_job job(8, {{"HERALD_PROGRESS", "auto"}});
  const auto meet = [](actors::schedule& plan, const actors::communicator& world) {
    plan.begin(world);
    algorithm::barrier(plan);
  };
  CHECK(run_on(job, 8, meet) == std::vector(8, outcome::success));
  job[7].stop();
  for (const outcome each : run_on(job, 7, meet)) CHECK(each >= outcome::peer_closed);
}

} // namespace
} // namespace herald::test::schedules
