#include "tests/simulator/cluster.hpp"

#include <unistd.h>

#include <numeric>

#include "memory/os/wakeups.hpp"
#include "transport/self/self_transport.hpp"

namespace herald::test::simulator {
namespace {

/// An actor's work can set off another's with nothing to show for it on the network.
constexpr int quiet_rounds = 3;

constexpr std::size_t max_steps = 50'000'000;

class simulated_launcher final : public transport::bootstrap {
public:
  simulated_launcher(int rank, const blueprint& job)
      : place_{.rank = static_cast<unsigned>(rank),
               .size = static_cast<unsigned>(job.size + job.ghosts),
               .host_cpus = {},
               .hosts = job.hosts} {}

  const transport::job_place& place() const override { return place_; }
  void exchange(const std::string& addresses) override { addresses_ = addresses; }
  std::string addresses_of(unsigned /*rank*/) override { return addresses_; }
  void finish() override {}
  void abort(int /*status*/, bool /*caused_by_peer*/) override {}

private:
  transport::job_place place_;
  std::string addresses_; ///< All are alike.
};

script connect_neighbours(cluster& job, int rank) {
  actors::operation receipt;
  job.core_of(rank).connect_neighbours(receipt);
  co_await job.settled(receipt);
}

} // namespace

blueprint blueprint::at_random(dice& luck) {
  const auto one_of = [&](std::initializer_list<std::size_t> choices) {
    return std::data(choices)[luck.below(choices.size())];
  };
  // Up to 6 ranks are all neighbours. A delay may outlast the failure detector's grace.
  return {
      static_cast<int>(one_of({1, 2, 2, 3, 3, 3, 4, 4, 5, 7, 8, 11, 16})),
      {std::chrono::microseconds(one_of({1, 100, 10'000, 400'000})), one_of({0, 0, 2, 10}),
       one_of({1, 4, 1024}), one_of({40, 300, 1 << 16}), luck.one_in(2)},
      {one_of({0, 64, 700, 1 << 16}), one_of({2'000, 20'000, 1 << 28}), 1 << 20, 1 << 20,
       luck.one_in(2) ? actors::large_path::pull : actors::large_path::automatic, true, 1 << 30}};
}

cluster::cluster(const blueprint& plan, dice& chance)
    : design(plan), luck(chance), net(plan.size + plan.ghosts, plan.conditions, chance) {
  const auto first_free = static_cast<unsigned>(memory::new_epoll().get());
  for (int rank = 0; rank < size(); ++rank) {
    // Each runtime opens the same kinds in the same order, so all end up with the last one's.
    if (design.shares_descriptors) ::close_range(first_free, ~0U, 0);
    actors::core_options options{
        {.mode = actors::progress_mode::manual}, design.protocol, {}, {}, net.clock_for(rank), {}};
    options.calls = {.max_calls = 16, .service_budget_bytes = 4 << 20};
    actors::configured_transport& self = options.transports.emplace_back();
    self.mechanism = transport::self::make_transport(self.info);
    options.transports.push_back(net.transport_for(rank));
    auto core = std::make_unique<actors::core>(std::move(options),
                                               std::make_unique<simulated_launcher>(rank, design));
    actors::communicator world = core->world();
    members_.push_back({std::move(core), std::move(world)});
    add(rank, design.ghosts == 0 ? "linking to its neighbours" : nullptr,
        connect_neighbours(*this, rank));
  }
  run();
}

void cluster::halt() {
  for (int rank = 0; rank < std::ssize(members_); ++rank) net.kill(rank);
  for (member& each : members_) each.core->stop();
  for (member& each : members_) each.scripts.clear();
}

void cluster::add(int rank, const char* name, script program) {
  member_at(rank).scripts.push_back({name, std::move(program)});
}

time_point cluster::wake_up_some_time() {
  const auto longest = static_cast<std::size_t>(design.conditions.longest_delay.count());
  return *wake_ups_.insert(net.now() + duration(luck.below(4 * longest + 1))).first;
}

/// Faults come in bunches, so that the next one strikes during the recovery from the last.
void cluster::tempt_fate() {
  const auto scale = static_cast<std::size_t>(size());
  std::size_t step = steps_ + luck.below(scale << (2 + luck.below(6)));
  for (bool again = luck.one_in(2); again; again = !luck.one_in(3))
    strikes_.insert(step += luck.below(scale << luck.below(5)));
}

void cluster::strike() {
  has_had_faults_ = true;
  if (!luck.one_in(5)) return kill(any_rank());
  if (const auto ends = net.break_a_link())
    member_at(ends->first).is_cut = member_at(ends->second).is_cut = true;
}

void cluster::kill(int rank) {
  if (!std::exchange(member_at(rank).has_ended, true)) net.kill(rank);
}

void cluster::leave(int rank) {
  if (!std::exchange(member_at(rank).has_ended, true)) net.leave(rank);
}

void cluster::step(int rank) {
  member& self = member_at(rank);
  if (self.has_ended) return;
  const std::uint64_t before = net.history();
  if (net.take_alarm(rank)) self.core->progress().ring_alarms();
  self.core->poll();
  require(!self.core->halted(), "an actor of rank {} has failed", rank);
  for (const named_script& each : self.scripts) {
    if (!self.has_ended && each.program.step()) net.note(static_cast<std::uint64_t>(rank));
  }
  if (net.history() == before) return;
  require(++steps_ < max_steps, "the job never comes to rest");
  for (; !strikes_.empty() && *strikes_.begin() <= steps_; strikes_.erase(strikes_.begin()))
    strike();
}

/// While things happen, ranks run in any order and some lag far behind.
void cluster::run() {
  for (int quiet = 0;;) {
    const std::uint64_t before = net.history();
    for (int turn = 0; turn < size(); ++turn) step(quiet == 0 ? any_rank() : turn);
    if (net.history() != before) {
      quiet = 0;
      net.pass(design.conditions.longest_delay / 64);
    } else if (++quiet > quiet_rounds) {
      const bool is_due = !wake_ups_.empty();
      if (!net.skip_ahead(is_due ? *wake_ups_.begin() : actors::never)) break;
      wake_ups_.erase(wake_ups_.begin(), wake_ups_.upper_bound(net.now()));
      quiet = 1;
    }
  }
  strikes_.clear();
  for (int rank = 0; rank < size(); ++rank) {
    for (const auto& [name, program] : member_at(rank).scripts)
      require(program.is_over() || name == nullptr || !is_sound(rank), "rank {} hangs in {}", rank,
              name != nullptr ? name : "");
  }
}

} // namespace herald::test::simulator
