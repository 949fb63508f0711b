// Messages of all kinds on two communicators, one of which may be revoked.
//
// Between sound ranks each message must arrive once, whole and in order. All else must end.

#include "tests/simulator/scenarios.hpp"

namespace herald::test::simulator {
namespace {

class traffic {
public:
  traffic(cluster& job, tally& seen) : job_(job), seen_(seen) {}
  traffic(const traffic&) = delete;
  traffic& operator=(const traffic&) = delete;
  ~traffic() { job_.halt(); }

  void run() {
    const std::uint64_t spare_context = job_.core_of(0).new_context();
    for (int rank = 0; rank < job_.size(); ++rank) {
      const actors::communicator& world = job_.world_of(rank);
      ranks_.push_back(
          {{world, job_.core_of(rank).establish({world.members, rank, spare_context}, "spare")}});
    }
    plan_letters();
    for (int rank = 0; rank < job_.size(); ++rank) {
      job_.add(rank, "sending", send_all(rank));
      job_.add(rank, "receiving", receive_all(rank));
      job_.add(rank, "collectives", count_heads(rank));
      job_.add(rank, nullptr, listen(rank));
      job_.add(rank, nullptr, wait_in_vain(rank));
    }
    if (job_.luck.one_in(3)) add_revoker(job_.any_rank());
    job_.tempt_fate();
    job_.run();
    check();
  }

private:
  enum : std::uint64_t { plain_tags = 3, for_listener = 3, to_be_cancelled, never_sent, unwanted };

  struct letter {
    int from;
    int to;
    std::size_t comm;
    std::uint64_t tag;
    std::size_t padding;
    std::optional<outcome> sent{};
    std::optional<outcome> received{};
  };

  struct rank_state {
    std::array<actors::communicator, 2> comms;
    int vain_waits_ended = 0;
  };

  rank_state& state_of(int rank) { return ranks_[static_cast<std::size_t>(rank)]; }

  void plan_letters() {
    dice& luck = job_.luck;
    const int hub = job_.any_rank(); // A flood makes its credit run out.
    for (std::size_t left = luck.below(std::size_t{16} << luck.below(4)); left != 0; --left) {
      const std::uint64_t tag = luck.below(to_be_cancelled + 1);
      letters_.push_back({job_.any_rank(), luck.one_in(2) ? hub : job_.any_rank(),
                          tag == for_listener ? 0 : luck.below(2), tag, any_size(luck)});
    }
  }

  script send_all(int rank) {
    for (std::uint32_t number = 0; number < letters_.size(); ++number) {
      if (letters_[number].from != rank) continue;
      co_await job_.a_while();
      job_.add(rank, "a send", send_one(number));
    }
  }

  script send_one(std::uint32_t number) {
    letter& each = letters_[number];
    transfer& out = transfers_.emplace_back();
    out.send(job_.core_of(each.from), state_of(each.from).comms[each.comm], each.to, each.tag,
             numbered(number, each.padding),
             job_.luck.one_in(4) ? action::send_synchronous : action::send);
    if (each.tag == to_be_cancelled) {
      co_await job_.a_while();
      job_.core_of(each.from).cancel(out.work);
    }
    co_await job_.settled(out.work);
    each.sent = out.work.result;
    out.reclaim();
  }

  /// Asks for its letters in any order of senders and tags. Each must be the oldest of its kind.
  script receive_all(int rank) {
    std::vector<std::uint32_t> left;
    for (std::uint32_t number = 0; number < letters_.size(); ++number) {
      if (letters_[number].to == rank && letters_[number].tag < plain_tags) left.push_back(number);
    }
    while (!left.empty()) {
      co_await job_.a_while();
      if (job_.luck.one_in(32)) check_memory(rank);
      const letter& like = letters_[left[job_.luck.below(left.size())]];
      const auto oldest = std::ranges::find_if(left, [&](std::uint32_t number) {
        const letter& each = letters_[number];
        return each.from == like.from && each.comm == like.comm && each.tag == like.tag;
      });
      job_.add(rank, "a receive", receive_one(*oldest));
      left.erase(oldest);
    }
  }

  script receive_one(std::uint32_t number) {
    letter& each = letters_[number];
    actors::core& core = job_.core_of(each.to);
    const actors::communicator& comm = state_of(each.to).comms[each.comm];
    transfer& in = transfers_.emplace_back();
    if (job_.luck.one_in(4)) {
      comm.expect(in.work, each.from, each.tag, 0);
      in.start(core, action::claim);
      co_await job_.settled(in.work);
      co_await job_.a_while();
      in.data.resize(room_for_any);
      if (in.work.result == outcome::success) in.start(core, action::receive_claimed);
    } else {
      in.receive(core, comm, each.from, each.tag, room_for_any);
    }
    co_await job_.settled(in.work);
    each.received = in.work.result;
    if (in.work.result == outcome::success) {
      require(number_on(in.received()) == number, "letter {} is out of order", number);
    } else if (in.work.result != outcome::revoked) {
      require(in.work.failure != nullptr && std::cmp_equal(in.work.failure->peer.index, each.from),
              "the error of letter {} does not name its sender", number);
    }
    in.reclaim();
  }

  /// Receives from any source for ever, and acknowledges each failure that disturbs that.
  script listen(int rank) {
    const actors::communicator& world = state_of(rank).comms[0];
    std::map<int, std::uint32_t> latest;
    for (;;) {
      transfer& in = transfers_.emplace_back();
      in.receive(job_.core_of(rank), world, actors::any_source, for_listener, room_for_any);
      co_await job_.settled(in.work);
      if (in.work.result == outcome::success) {
        const std::uint32_t number = number_on(in.received());
        const auto [entry, is_first] = latest.emplace(in.work.source, number);
        require(is_first || std::exchange(entry->second, number) < number,
                "letter {} is doubled or out of order", number);
        letters_[number].received = outcome::success;
      } else {
        require(job_.has_had_faults(), "a receive from any source has failed for no reason");
        world.failures->acknowledge(world, job_.core_of(rank).failed(), SIZE_MAX);
        ++seen_["receives from any source that a failure ended"];
      }
      in.reclaim();
      co_await job_.a_while();
    }
  }

  /// Only a revocation or a loss can end these.
  script wait_in_vain(int rank) {
    const int peer = (rank + 3) % job_.size();
    transfer& in = transfers_.emplace_back();
    transfer& out = transfers_.emplace_back();
    in.receive(job_.core_of(rank), state_of(rank).comms[1], peer, never_sent, 0);
    out.send(job_.core_of(rank), state_of(rank).comms[1], peer, unwanted, {},
             action::send_synchronous);
    for (transfer* each : {&in, &out}) {
      co_await job_.settled(each->work);
      require(each->work.result != outcome::success, "what cannot match has succeeded");
      ++state_of(rank).vain_waits_ended;
    }
  }

  script count_heads(int rank) {
    head_count count;
    for (std::size_t round = 0; round < 4; ++round) {
      co_await job_.a_while();
      count.start(job_.core_of(rank), state_of(rank).comms[round % 2]);
      co_await job_.settled(count.receipt);
      const outcome result = count.plan.result();
      require(result == outcome::success ? count.sum == job_.size()
                                         : job_.has_had_faults() || is_excused(result, round % 2),
              "a collective has gone wrong at rank {}", rank);
    }
  }

  void add_revoker(int rank) { job_.add(rank, "revoking", revoke(rank)); }

  script revoke(int rank) {
    for (std::size_t left = job_.luck.below(12); left != 0; --left) co_await job_.a_while();
    is_revoked_ = true;
    job_.core_of(rank).revoke(state_of(rank).comms[1]);
  }

  bool is_excused(outcome result, std::size_t comm) const {
    return result == outcome::revoked && is_revoked_ && comm == 1;
  }

  std::uint64_t level_of(int rank, const char* name) const {
    return memory::decode_page(job_.core_of(rank).counters().capture(), name).sum("", name);
  }

  void check_memory(int rank) {
    require(level_of(rank, "budget_used_bytes") <= job_.design.protocol.unexpected_budget_bytes,
            "rank {} holds more than its budget", rank);
    ++seen_["checks of memory"];
  }

  void check_letter(std::size_t number, const letter& each) {
    if (!job_.is_sound(each.from) || !job_.is_sound(each.to)) {
      seen_["sends to a lost rank that failed"] += each.sent == outcome::peer_failed ? 1U : 0U;
      return;
    }
    const auto is_due = [&](std::optional<outcome> result, outcome wanted) {
      return result && (result == wanted || is_excused(*result, each.comm));
    };
    if (each.tag == to_be_cancelled) {
      // A revocation drops the message, and then there is nothing to take back.
      require(is_due(each.sent, outcome::cancelled) || is_excused(outcome::revoked, each.comm),
              "letter {} was not cancelled", number);
    } else {
      require(is_due(each.sent, outcome::success) && is_due(each.received, outcome::success),
              "letter {} is lost, though ranks {} and {} are sound", number, each.from, each.to);
    }
    ++seen_[each.received == outcome::revoked ? "messages revoked"
                                              : "messages between sound ranks"];
  }

  void check() {
    for (std::size_t number = 0; number < letters_.size(); ++number)
      check_letter(number, letters_[number]);
    for (const transfer& each : transfers_) each.check_untouched();
    std::set<bool> views;
    for (int rank = 0; rank < job_.size(); ++rank) {
      if (!job_.is_sound(rank)) continue;
      const bool has_heard = job_.core_of(rank).is_revoked(state_of(rank).comms[1]);
      views.insert(has_heard);
      require(!has_heard || state_of(rank).vain_waits_ended == 2,
              "a revocation has left rank {} waiting", rank);
      for (int other = 0; other < job_.size(); ++other) {
        const bool is_known_failed =
            job_.core_of(rank).peers().confirmed_failure_of({unsigned(other), 0});
        require(job_.is_cut(other) || is_known_failed != job_.is_sound(other),
                "rank {} is wrong about whether rank {} has failed", rank, other);
      }
    }
    require(views.size() < 2, "only some ranks have heard of a revocation");
    if (is_revoked_ && !job_.has_had_faults())
      require(level_of(job_.any_rank(), "pool_used_bytes") == 0, "a message is never freed");
  }

  cluster& job_;
  tally& seen_;
  std::vector<rank_state> ranks_;
  std::vector<letter> letters_;
  std::deque<transfer> transfers_;
  bool is_revoked_ = false;
};

} // namespace

void run_traffic(cluster& job, tally& seen) {
  traffic(job, seen).run();
}

} // namespace herald::test::simulator
