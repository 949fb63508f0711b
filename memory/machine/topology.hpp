#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "memory/machine/cpus.hpp"

struct hwloc_topology;

namespace herald::memory {

enum class part { hwthread, core, l1cache, l2cache, l3cache, numa, socket, machine };

/// The part of this machine that the process may run on, as hwloc sees it.
class topology {
public:
  /// One depth of the machine's tree: all its packages, say, or all its level 2 caches.
  struct level {
    std::string type;
    unsigned count;
    std::size_t bytes_each; ///< For caches and memory; otherwise 0.
  };

  /// Reads the topology. It changes the environment for a moment, so call it before starting
  /// threads.
  topology();

  std::vector<level> levels() const;
  unsigned cores() const;

  /// The processors of each part of this type, in the order of the machine's tree: neighbours share
  /// the most. Empty for a cache that the machine lacks.
  std::vector<cpu_set> parts(part type) const;

private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> handle_;
};

/// Splits parts evenly between `ranks`, each of which gets neighbours. Returns nothing if there are
/// more ranks than parts.
std::vector<cpu_set> share_between(std::span<const cpu_set> parts, unsigned ranks);

/// The processors that are close to a device, given its folder in sysfs. Empty if nothing says.
cpu_set cpus_near(const std::filesystem::path& device);

} // namespace herald::memory
