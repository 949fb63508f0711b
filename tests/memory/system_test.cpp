#include <sys/mman.h>

#include <fstream>

#include "memory/machine/topology.hpp"
#include "memory/pools/block_pool.hpp"
#include "memory/shared/segment.hpp"
#include "tests/support/catch.hpp"

namespace herald::memory {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a segment is shared through its descriptor, and cannot be shrunk", "[memory]") {
  const segment made = segment::create("test", 8192, 4096);
  made.data()[100] = std::byte{9};
  CHECK(segment::attach(made.file(), segment::access::read).data()[100] == std::byte{9});
  CHECK(::ftruncate(made.file().get(), 0) == -1);
}

TEST_CASE("a segment that could shrink is not mapped", "[memory]") {
  const descriptor loose(::memfd_create("loose", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  REQUIRE(::ftruncate(loose.get(), 4096) == 0);
  CHECK_THROWS_WITH(segment::attach(loose, segment::access::read), Catch::Contains("unsealed"));
}

TEST_CASE("a pool that is full of one size still comes to recycle another", "[memory]") {
  block_pool pool;
  std::vector<void*> blocks(400);
  for (void*& each : blocks) each = pool.take(16'000);
  for (void* each : blocks) pool.give(each, 16'000);
  void* block = pool.take(65'000);
  pool.give(block, 65'000);
  const auto rival = std::make_unique<std::byte[]>(65'536); // It would get a block that was freed.
  CHECK(pool.take(65'100) == block);
  pool.give(block, 65'100);
}

TEST_CASE("the CPU quota is the tightest on the way to the cgroup's root", "[memory]") {
  const fs::path root = fs::temp_directory_path() / ("herald-cgroup-" + std::to_string(::getpid()));
  const auto write = [&](const fs::path& file, const char* text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  CHECK_FALSE(cpu_quota(root));
  write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  CHECK(cpu_quota(root) == 2.5);

  write("proc/self/cgroup", "3:cpuset:/job\n2:cpu,cpuacct:/box\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_period_us", "100000\n");
  CHECK(cpu_quota(root) == 0.5);
  fs::remove_all(root);
}

TEST_CASE("ranks get disjoint shares of the cores, and none if they do not fit", "[memory]") {
  const topology machine;
  cpu_set all;
  unsigned sum = 0;
  for (const cpu_set& share : share_between(machine.parts(part::core), machine.cores())) {
    CHECK(share.count() > 0);
    all.add(share);
    sum += share.count();
  }
  CHECK(sum == all.count());
  CHECK(sum == cpu_set::of(0).count());
  CHECK(share_between(machine.parts(part::core), machine.cores() + 1).empty());
}

} // namespace
} // namespace herald::memory
