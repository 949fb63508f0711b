#pragma once

// Which processors each of a host's ranks gets.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/tools/mpiexec/cpu_lists.hpp"
#include "memory/machine/topology.hpp"

namespace herald::launcher {

/// The names of `memory::part`'s values.
std::string_view name_of(memory::part type);

/// What the options say. With none, ranks that fit the cores get equal shares of them.
struct placement {
  /// So many neighbouring parts, taken as one.
  struct unit {
    memory::part type;
    unsigned count = 1;
  };

  enum class ranking {
    round, ///< The objects take a rank each in turn.
    fill,  ///< Each object has consecutive ranks.
  };

  std::optional<unit> map;       ///< The objects that ranks are spread over.
  unsigned ranks_per_object = 0; ///< From `ppr`.
  std::optional<ranking> order;
  ranking default_order = ranking::round;

  std::optional<unit> bind;
  unsigned elements = 0;       ///< From `PE=`.
  bool counts_threads = false; ///< An element is a hardware thread, and not a core.
  bool is_unbound = false;
  bool may_overload = true;

  number_list cpu_list;    ///< The elements that may be used. Empty for all.
  bool is_ordered = false; ///< Each rank gets one of those.

  /// Hydra's own ways, by the kernel's numbers.
  std::vector<number_list> user;
  bool takes_cpus_in_turn = false;

  bool is_default() const {
    return !map && !bind && elements == 0 && !counts_threads && !is_unbound && cpu_list.empty() &&
           user.empty() && !takes_cpus_in_turn;
  }
};

/// Applies a placement to a machine. What cannot be done is thrown as `usage_error`.
class placer {
public:
  placer(const placement& rules, const memory::topology& machine);

  /// How many objects ranks are spread over.
  unsigned objects() const { return static_cast<unsigned>(objects_.size()); }

  /// How many ranks the machine has room for.
  unsigned slots() const;

  /// The processors of each of `ranks`, or none if they are not bound. A rank file's `slot_lists`
  /// overrule the rest, and leave a rank empty if they say nothing of it.
  std::vector<memory::cpu_set> place(unsigned ranks,
                                     std::span<const std::string> slot_lists = {}) const;

  /// Such as `cores 0-1 (CPUs 0-1,8-9)`.
  std::string describe(const memory::cpu_set& cpus) const;

private:
  using cpu_sets = std::vector<memory::cpu_set>;

  /// What ranks in one object are bound to, in turn.
  struct object_room {
    cpu_sets targets;
    std::size_t ranks; ///< So many fit.
  };

  cpu_sets units(placement::unit wanted, const memory::cpu_set& within) const;
  object_room room_in(const memory::cpu_set& object) const;
  cpu_sets spread(unsigned ranks) const;
  cpu_sets by_kernel_numbers(unsigned ranks) const;
  memory::cpu_set by_slot_list(std::string_view text) const;
  void refuse_overload(const cpu_sets& bound) const;
  memory::part element() const;

  const placement& rules_;
  const memory::topology& machine_;
  memory::cpu_set usable_;
  cpu_sets elements_; ///< In the order of the CPU list, if there is one.
  cpu_sets objects_;
};

} // namespace herald::launcher
