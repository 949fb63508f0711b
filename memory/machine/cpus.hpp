#pragma once

// Which processors a process may use, and how much of them.

#include <sched.h>
#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <vector>

namespace herald::memory {

/// A set of logical processors, numbered as the kernel numbers them.
class cpu_set {
public:
  /// The affinity mask of a process, or of the calling thread for 0. Empty if it is hidden.
  static cpu_set of(pid_t process);

  void add(unsigned cpu) { CPU_SET(cpu, &mask_); }
  void add(const cpu_set& other) { CPU_OR(&mask_, &mask_, &other.mask_); }
  void keep_only(const cpu_set& other) { CPU_AND(&mask_, &mask_, &other.mask_); }
  bool contains(unsigned cpu) const { return CPU_ISSET(cpu, &mask_); }
  unsigned count() const { return static_cast<unsigned>(CPU_COUNT(&mask_)); }

  std::vector<unsigned> members() const;
  bool operator==(const cpu_set& other) const { return CPU_EQUAL(&mask_, &other.mask_); }

  unsigned count_in_common(cpu_set other) const {
    other.keep_only(*this);
    return other.count();
  }

  /// Confines the calling thread. Placement only affects speed, so a refusal is ignored.
  void bind_this_thread() const { ::sched_setaffinity(0, sizeof mask_, &mask_); }

private:
  cpu_set_t mask_{};
};

/// The tightest CPU quota on this process's cgroup and its ancestors, in processors.
/// Reads version 1 and version 2 hierarchies, as mounted under `root`.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// How many threads can run at once on `cpus` within the quota. At least one.
unsigned usable_cpus(const cpu_set& cpus);

} // namespace herald::memory
