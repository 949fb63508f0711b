// Series of agreements and shrinks, some of them overlapping, while ranks die.
//
// All who decide must decide alike, even those who die afterwards. The verdict must count each
// survivor's flags, and must blame no sound rank.

#include "actors/protocols/recovery/agreement.hpp"
#include "tests/simulator/scenarios.hpp"

namespace herald::test::simulator {
namespace {

class agreements {
public:
  agreements(cluster& job, tally& seen) : job_(job), seen_(seen) {}
  agreements(const agreements&) = delete;
  agreements& operator=(const agreements&) = delete;
  ~agreements() { job_.halt(); }

  void run() {
    for (std::size_t left = 1 + job_.luck.below(4); left != 0; --left)
      agenda_.push_back({1 + job_.luck.below(2), job_.luck.one_in(2)});
    for (int rank = 0; rank < job_.size(); ++rank) job_.add(rank, "agreeing", attend(rank));
    job_.tempt_fate();
    job_.run();
    check();
  }

private:
  struct item {
    std::size_t at_once;
    bool shrinks;
  };

  struct decision {
    int rank; ///< In the job.
    std::size_t number;
    actors::group members;
    actors::verdict value;
    std::set<int> known; ///< The failures that this rank had acknowledged before.
    std::set<int> ended; ///< The members that were no longer sound when it was made.
  };

  static std::uint64_t flags_of(std::uint32_t rank, std::size_t number) {
    return ~(std::uint64_t{1} << (rank + 16 * (number % 4)));
  }

  std::set<int> acknowledge_some(int rank, const actors::communicator& comm) {
    const actors::failed_set& failed_ranks = job_.core_of(rank).failed();
    if (job_.luck.one_in(2)) comm.failures->acknowledge(comm, failed_ranks, SIZE_MAX);
    const actors::member_failures::report known = comm.failures->read(comm, failed_ranks);
    std::set<int> ranks;
    for (std::size_t i = 0; i < known.acknowledged; ++i)
      ranks.insert(comm.members.rank_of(known.failed[i]).value_or(-1));
    return ranks;
  }

  script attend(int rank) {
    actors::core& core = job_.core_of(rank);
    actors::communicator comm = job_.world_of(rank);
    std::size_t number = 0;
    bool is_excluded = false;
    for (auto each = agenda_.begin(); each != agenda_.end() && !is_excluded; ++each) {
      co_await job_.a_while();
      const std::set<int> known = acknowledge_some(rank, comm);
      std::deque<actors::agreement> calls;
      std::deque<actors::operation> receipts(each->at_once);
      for (actors::operation& receipt : receipts) {
        const std::uint64_t flags = flags_of(unsigned(rank), number + calls.size());
        core.start(calls.emplace_back(comm, flags, core.new_context()), receipt);
      }
      for (const actors::agreement& call : calls) {
        co_await job_.settled(*call.receipt);
        is_excluded |= call.excludes_self();
        require(!is_excluded || job_.is_cut(rank), "rank {} is sound, and was left out", rank);
        note(rank, number++, call, known);
      }
      if (!each->shrinks || is_excluded) continue;
      const actors::agreement& last = calls.back();
      comm = core.establish({last.survivors(0, comm.members.size()), last.place_among_survivors(0),
                             last.value.context},
                            "shrunk"); // That frees the one before, unless it is the world.
      require(std::cmp_equal(comm.members.peer(comm.rank).index, rank), "a new rank is wrong");
    }
    if (!is_excluded && job_.luck.one_in(2)) co_return;
    // As a program that stops at once.
    const std::deque<actors::operation> flushes = core.flush_protocols();
    for (const actors::operation& each : flushes) co_await job_.settled(each);
    // A rank that has stopped passes on no news, so it may only if all ranks are neighbours.
    if (job_.size() <= 5) job_.leave(rank);
    if (is_excluded) job_.kill(rank);
  }

  void note(int rank, std::size_t number, const actors::agreement& call,
            const std::set<int>& known) {
    std::set<int> ended;
    for (int member = 0; member < call.comm.members.size(); ++member) {
      if (!job_.is_sound(static_cast<int>(call.comm.members.peer(member).index)))
        ended.insert(member);
    }
    decisions_.push_back({rank, number, call.comm.members, call.value, known, ended});
  }

  void check() {
    std::map<std::size_t, const decision*> first;
    for (const decision& each : decisions_) {
      if (job_.is_cut(each.rank)) continue; // It may have been alone, and is then taken for dead.
      const actors::verdict& value = each.value;
      require(first.emplace(each.number, &each).first->second->value == value,
              "agreement {} has two verdicts", each.number);
      require(std::ranges::includes(each.ended, value.failed), "a sound rank is blamed");
      require(std::ranges::includes(value.failed, each.known), "a known failure is left out");
      require(std::ranges::includes(each.known, value.acknowledged),
              "a failure counts as acknowledged, and rank {} had not", each.rank);
      std::uint64_t of_survivors = ~std::uint64_t{0};
      std::uint64_t of_all = of_survivors;
      for (int member = 0; member < each.members.size(); ++member) {
        const std::uint64_t flags = flags_of(each.members.peer(member).index, each.number);
        of_all &= flags;
        if (!value.failed.contains(member)) of_survivors &= flags;
      }
      require((value.flags & ~of_survivors) == 0 && (of_all & ~value.flags) == 0,
              "the flags of agreement {} are wrong", each.number);
      ++seen_[value.failed.contains(0) ? "decisions without the first coordinator"
                                       : "other decisions"];
    }
  }

  cluster& job_;
  tally& seen_;
  std::vector<item> agenda_;
  std::vector<decision> decisions_;
};

} // namespace

void run_agreements(cluster& job, tally& seen) {
  agreements(job, seen).run();
}

} // namespace herald::test::simulator
