#include "memory/machine/cpus.hpp"

#include <algorithm>
#include <fstream>

#include "memory/machine/cgroups.hpp"

namespace herald::memory {
namespace {

namespace fs = std::filesystem;

/// "No limit" is "max" in version 2, which fails to parse, and -1 in version 1.
std::optional<double> quota_in(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream unified(group / "cpu.max"); unified) {
    unified >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    if (quota > 0) std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

} // namespace

cpu_set cpu_set::of(pid_t process) {
  cpu_set result;
  ::sched_getaffinity(process, sizeof result.mask_, &result.mask_);
  return result;
}

std::vector<unsigned> cpu_set::members() const {
  std::vector<unsigned> all;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (contains(cpu)) all.push_back(cpu);
  }
  return all;
}

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  for (const fs::path& group : cgroups_for("cpu", root)) {
    if (const auto quota = quota_in(group)) tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

unsigned usable_cpus(const cpu_set& cpus) {
  const double allowed = std::min<double>(cpus.count(), cpu_quota().value_or(cpus.count()));
  return std::max(1U, static_cast<unsigned>(allowed));
}

} // namespace herald::memory
