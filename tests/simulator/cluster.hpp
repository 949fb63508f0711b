#pragma once

#include <list>

#include "actors/runtime/core.hpp"
#include "tests/simulator/network.hpp"
#include "tests/simulator/script.hpp"

namespace herald::test::simulator {

struct blueprint {
  /// A small job, with limits so tight that every protocol comes into play.
  static blueprint at_random(dice& luck);

  int size;
  weather conditions;
  actors::protocol_options protocol;
  int ghosts = 0;           ///< Further ranks with no runtime, for whom a test forges frames.
  memory::run_list hosts{}; ///< What the launcher says.

  /// A runtime has nine, and a process may have too few for a large job. Simulated ranks never
  /// sleep on theirs. Their heaps then overlap too, so such a job must take no window's lock.
  bool shares_descriptors = false;
};

/// A job of production runtimes on one thread, over a `network`. The same dice give the same run.
class cluster {
public:
  /// Returns once the ranks have linked to their neighbours.
  cluster(const blueprint& design, dice& luck);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  ~cluster() { halt(); }

  int size() const { return design.size; }
  int any_rank() { return static_cast<int>(luck.below(members_.size())); }
  actors::core& core_of(int rank) const { return *member_at(rank).core; }
  const actors::communicator& world_of(int rank) const { return member_at(rank).world; }

  /// `name` says what hangs if it never ends. With no name, it need not.
  void add(int rank, const char* name, script program);

  /// Half of the time, has ranks die or links break at random moments of the next `run`.
  void tempt_fate();

  /// Runs until nothing more can happen, and throws if a script of a sound rank is left waiting.
  void run();

  void kill(int rank);

  /// The rank stops in good order. It must have flushed.
  void leave(int rank);

  /// False for a rank that has ended, or that has had a link broken.
  bool is_sound(int rank) const { return !member_at(rank).has_ended && !member_at(rank).is_cut; }
  bool is_cut(int rank) const { return member_at(rank).is_cut; }
  bool has_had_faults() const { return has_had_faults_; }

  /// Ends the runtimes. It must come before anything goes that their operations refer to.
  void halt();

  // For scripts to await.

  auto settled(const actors::operation& work) const {
    return until([&work] { return work.settled(); });
  }

  /// Mostly no time at all.
  auto a_while() {
    const time_point end = luck.one_in(4) ? wake_up_some_time() : net.now();
    return until([this, end] { return net.now() >= end; });
  }

  time_point wake_up_some_time();

  const blueprint design;
  dice& luck;
  network net;

private:
  struct named_script {
    const char* name;
    script program;
  };

  struct member {
    std::unique_ptr<actors::core> core;
    actors::communicator world;
    std::list<named_script> scripts{};
    bool has_ended = false;
    bool is_cut = false;
  };

  const member& member_at(int rank) const { return members_.at(static_cast<std::size_t>(rank)); }
  member& member_at(int rank) { return members_.at(static_cast<std::size_t>(rank)); }
  void step(int rank);
  void strike();

  std::vector<member> members_;
  std::set<time_point> wake_ups_;
  std::multiset<std::size_t> strikes_; ///< The steps at which a fault comes.
  std::size_t steps_ = 0;              ///< Those that have changed something.
  bool has_had_faults_ = false;
};

} // namespace herald::test::simulator
