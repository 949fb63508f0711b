// Ranks send each other numbered messages without pause, while checkpoints cut through them.
//
// In each checkpoint that is committed, what one rank has sent another must be exactly what that
// has received, followed by what it has saved. A job that is restarted from it must get just those.

#include "actors/client/checkpoint/writer.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "tests/simulator/scenarios.hpp"

namespace herald::test::simulator {
namespace {

namespace checkpoint = actors::checkpoint;

/// A rank's whole state: for each peer, how many messages it has sent and received.
struct accounts {
  std::vector<std::uint32_t> sent;
  std::vector<std::uint32_t> received;

  std::string encode() const {
    std::string state;
    memory::put_list(state, sent);
    memory::put_list(state, received);
    return state;
  }

  static accounts decode(std::string_view state) {
    memory::record_reader reader(state);
    return {reader.take_list<std::uint32_t>(), reader.take_list<std::uint32_t>()};
  }

  void count(int from, std::span<const std::byte> message) {
    require(number_on(message) == received.at(static_cast<std::size_t>(from))++,
            "a message from rank {} is lost, doubled or out of order", from);
  }
};

using saved_checkpoint = std::map<std::uint32_t, checkpoint::part>;

struct disk {
  std::map<std::uint64_t, saved_checkpoint> drafts;
  std::vector<saved_checkpoint> committed;
  std::uint64_t opened = 0;
  bool has_been_full = false;
};

class simulated_archive final : public checkpoint::archive {
public:
  simulated_archive(disk& shared, dice& luck) : disk_(shared), luck_(luck) {}

  std::uint64_t open_checkpoint() override {
    risk();
    return ++disk_.opened;
  }
  void save(const checkpoint::part& saved) override {
    risk();
    disk_.drafts[saved.label.number][saved.rank] = saved;
  }
  void commit(const checkpoint::checkpoint_label& saving) override {
    risk();
    require(disk_.drafts[saving.number].size() == saving.ranks,
            "a wave is committed with a part missing");
    disk_.committed.push_back(disk_.drafts[saving.number]);
  }
  void discard(std::uint64_t number) noexcept override { disk_.drafts.erase(number); }

private:
  void risk() {
    if (!luck_.one_in(60)) return;
    disk_.has_been_full = true;
    throw checkpoint::failure("the disk is full");
  }

  disk& disk_;
  dice& luck_;
};

class bank {
public:
  bank(cluster& job, tally& seen) : job_(job), seen_(seen) {}
  bank(const bank&) = delete;
  bank& operator=(const bank&) = delete;
  ~bank() { job_.halt(); }

  void run() {
    const auto size = static_cast<std::size_t>(job_.size());
    for (int rank = 0; rank < job_.size(); ++rank) {
      const actors::communicator& world = job_.world_of(rank);
      branches_.push_back({{std::vector<std::uint32_t>(size), std::vector<std::uint32_t>(size)},
                           {world.members, rank, actors::own_context::checkpoints}});
      job_.add(rank, "trading", trade(rank));
    }
    job_.tempt_fate();
    job_.run();
    check_live_traffic();
    for (const saved_checkpoint& each : disk_.committed) check_cut(each);
    if (!disk_.committed.empty() && job_.luck.one_in(4)) restart(disk_.committed.back());
  }

private:
  struct branch {
    accounts books;
    actors::communicator everyone;
    std::unique_ptr<checkpoint::procedure> saving{};
    std::size_t checkpoints_begun = 0;
    std::size_t checkpoints_saved = 0;
  };

  branch& branch_of(int rank) { return branches_[static_cast<std::size_t>(rank)]; }

  /// One rank starts each checkpoint. The others may too, or else they wait for the notice.
  script trade(int rank) {
    branch& self = branch_of(rank);
    actors::core& core = job_.core_of(rank);
    while (self.checkpoints_begun < checkpoints_) {
      actors::operation notice;
      checkpoint::writer::expect_notice(notice);
      core.start(notice);
      transfer* in = &listen(rank);
      for (std::size_t left = job_.luck.below(12); left != 0; --left) {
        co_await job_.a_while();
        if (job_.luck.one_in(2)) pay(rank);
        if (in->work.settled()) in = &listen(rank, in);
      }
      const bool leads = std::cmp_equal(self.checkpoints_begun % branches_.size(), rank);
      if (!leads && !job_.luck.one_in(4))
        co_await until([&] { return notice.settled() || job_.has_had_faults(); });
      co_await until([&] { return !self.saving; });
      for (actors::operation* pending : {&notice, &in->work}) {
        core.cancel_if_pending(*pending);
        co_await job_.settled(*pending);
      }
      book(rank, *in);
      // As a program that has heard of a death may go straight to its recovery.
      if (core.peers().confirmed_failure_of({0, 0}) != nullptr && job_.luck.one_in(2)) break;
      ++self.checkpoints_begun;
      self.saving = std::make_unique<checkpoint::procedure>(
          core, self.everyone, actors::recording{job_.world_of(rank)}, self.books.encode(),
          std::make_unique<simulated_archive>(disk_, job_.luck));
      job_.add(rank, "a wave", see_through(rank));
    }
    for (std::size_t left = job_.luck.below(4); left != 0; --left) pay(rank);
    job_.add(rank, nullptr, collect(rank));
  }

  void pay(int rank) {
    const int to = job_.any_rank();
    const std::uint32_t number = branch_of(rank).books.sent[static_cast<std::size_t>(to)]++;
    transfers_.emplace_back().send(job_.core_of(rank), job_.world_of(rank), to, 0,
                                   numbered(number, any_size(job_.luck)),
                                   job_.luck.one_in(4) ? action::send_synchronous : action::send);
  }

  transfer& listen(int rank, transfer* previous = nullptr) {
    if (previous != nullptr) book(rank, *previous);
    transfer& in = transfers_.emplace_back();
    in.receive(job_.core_of(rank), job_.world_of(rank), actors::any_source, 0, room_for_any);
    return in;
  }

  void book(int rank, transfer& in) {
    const actors::communicator& world = job_.world_of(rank);
    // A lost rank's large messages are lost too, so its small ones may leave gaps.
    if (in.work.result == outcome::success && job_.is_sound(in.work.source) &&
        job_.is_sound(rank)) {
      branch_of(rank).books.count(in.work.source, in.received());
    } else if (in.work.result == outcome::success) {
      ++branch_of(rank).books.received[static_cast<std::size_t>(in.work.source)];
    }
    world.failures->acknowledge(world, job_.core_of(rank).failed(), SIZE_MAX);
    in.reclaim();
  }

  script collect(int rank) {
    for (transfer* in = &listen(rank);; in = &listen(rank, in)) co_await job_.settled(in->work);
  }

  script see_through(int rank) {
    branch& self = branch_of(rank);
    while (const actors::operation* awaited = self.saving->awaited()) {
      co_await job_.settled(*awaited);
      co_await job_.a_while();
      self.saving->advance();
    }
    const checkpoint::vote& verdict = self.saving->verdict();
    require(verdict.went_well() || job_.has_had_faults() || disk_.has_been_full,
            "a wave has failed: {}", verdict.trouble());
    ++seen_[verdict.went_well() ? "parts saved" : "parts of waves that failed"];
    self.checkpoints_saved += verdict.went_well() ? 1U : 0U;
    require(self.checkpoints_saved <= disk_.committed.size(),
            "a wave succeeds before it is committed");
    self.saving.reset();
  }

  void check_live_traffic() {
    for (int from = 0; from < job_.size(); ++from) {
      for (int to = 0; to < job_.size(); ++to) {
        require(!job_.is_sound(from) || !job_.is_sound(to) ||
                    branch_of(from).books.sent[static_cast<std::size_t>(to)] ==
                        branch_of(to).books.received[static_cast<std::size_t>(from)],
                "a message from rank {} to rank {} has never come", from, to);
      }
    }
    for (const transfer& each : transfers_) each.check_untouched();
  }

  static void check_balance(const saved_checkpoint& parts, std::uint32_t rank,
                            const accounts& books) {
    for (const auto& [from, theirs] : parts) {
      require(accounts::decode(theirs.state).sent[rank] == books.received[from],
              "the cut is not consistent from rank {} to rank {}", from, rank);
    }
  }

  void check_cut(const saved_checkpoint& parts) {
    for (const auto& [rank, own] : parts) {
      accounts books = accounts::decode(own.state);
      for (const actors::saved_message& each : own.messages)
        books.count(each.source, std::as_bytes(std::span(each.payload)));
      check_balance(parts, rank, books);
      seen_["messages caught in flight"] += own.messages.size();
    }
  }

  void restart(const saved_checkpoint& parts) {
    cluster again(job_.design, job_.luck);
    for (const auto& [rank, own] : parts)
      again.add(static_cast<int>(rank), "resuming", resume(again, parts, own));
    again.run();
    ++seen_["restarts"];
  }

  static script resume(cluster& again, const saved_checkpoint& parts, const checkpoint::part& own) {
    const int rank = static_cast<int>(own.rank);
    accounts books = accounts::decode(own.state);
    actors::recording log{again.world_of(rank), own.messages};
    actors::operation replay;
    again.core_of(rank).start(actors::checkpoint_step::replay, log, replay);
    for (std::size_t left = own.messages.size(); left != 0; --left) {
      transfer in;
      in.receive(again.core_of(rank), log.comm, actors::any_source, 0, room_for_any);
      co_await again.settled(in.work);
      books.count(in.work.source, in.received());
    }
    check_balance(parts, own.rank, books);
  }

  cluster& job_;
  tally& seen_;
  const std::size_t checkpoints_ = 1 + job_.luck.below(3);
  disk disk_;
  std::deque<branch> branches_;
  std::deque<transfer> transfers_;
};

} // namespace

void run_checkpoints(cluster& job, tally& seen) {
  bank(job, seen).run();
}

} // namespace herald::test::simulator
