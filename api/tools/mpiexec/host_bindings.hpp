#pragma once

#include "api/tools/mpiexec/plan.hpp"

namespace herald::launcher {

/// One host's part of a plan.
struct host_share {
  host place;
  unsigned number = 0;
  std::vector<unsigned> ranks;
  std::vector<std::string> slot_lists; ///< For each of those, or empty.
  unsigned objects = 0;                ///< As the plan has it.
};

/// In a job on this host, all its names count as the first.
host_share first_share(const plan& where);

/// The processors of the ranks on one host. Throws `usage_error`.
class host_bindings {
public:
  host_bindings(const placement& job, const host_share& share, const memory::topology& machine);

  /// `index` counts among the host's ranks. Nothing if that one is not bound.
  std::optional<memory::cpu_set> of(std::size_t index) const;

  /// Such as `rank 3 on a: core 1 (CPUs 2-3)`, with a newline.
  std::string line_for(std::size_t index) const;
  std::string all_lines() const;

private:
  const host_share& share_;
  const placement rules_;
  const placer placer_;
  std::vector<memory::cpu_set> cpus_;
};

} // namespace herald::launcher
