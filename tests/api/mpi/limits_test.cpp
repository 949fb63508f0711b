// Tests that need a job of their own.

#include <filesystem>
#include <fstream>

#include "tests/api/mpi/world.hpp"
#include "tests/support/seccomp.hpp"

namespace herald::test {
namespace {

long kibibytes(const char* file, const std::string& key) {
  std::ifstream lines(file);
  long value = -1;
  for (std::string word; lines >> word && value < 0;) {
    if (word == key) lines >> value;
  }
  REQUIRE(value >= 0);
  return value;
}

MPI_TEST("a message of over 4 GiB arrives whole", "[.huge]") {
  long available = kibibytes("/proc/meminfo", "MemAvailable:");
  MPI_Bcast(&available, 1, MPI_LONG, 0, comm);
  if (available < 10 << 20) {
    WARN("SKIPPED: this needs 10 GiB of free memory.");
    return;
  }
  constexpr std::size_t words = (std::size_t{1} << 29) + 1001;
  constexpr MPI_Count bytes = words * 8;
  const auto data = std::make_unique_for_overwrite<std::uint64_t[]>(words);
  if (rank == 0) {
    std::iota(data.get(), data.get() + words, 1);
    MPI_Send_c(data.get(), bytes, MPI_BYTE, 1, 0, comm);
    return;
  }
  MPI_Status status;
  MPI_Recv_c(data.get(), bytes, MPI_BYTE, 0, 0, comm, &status);
  MPI_Count count = 0;
  MPI_Get_count_c(&status, MPI_BYTE, &count);
  CHECK(count == bytes);
  CHECK(count_in(status, MPI_BYTE) == MPI_UNDEFINED);
  std::size_t right = 0;
  while (right < words && data[right] == right + 1) ++right;
  CHECK(right == words);
}

MPI_TEST("a flood at a rank that waits for something else stays within a 16 MiB budget",
         "[.flood]") {
  constexpr int messages = 200'000; // 200 MB of them.
  std::vector<int> data = blank(250);
  if (rank == 1) {
    for (data[0] = 0; data[0] < messages; ++data[0])
      MPI_Send(data.data(), 250, MPI_INT, 0, 0, comm);
  } else if (rank == 2) {
    ::sleep(1);
    MPI_Send(nullptr, 0, MPI_INT, 0, 1, comm);
  } else {
    const long before = kibibytes("/proc/self/status", "VmHWM:");
    MPI_Recv(nullptr, 0, MPI_INT, 2, 1, comm, MPI_STATUS_IGNORE);
    int in_order = 0;
    for (int i = 0; i < messages; ++i) {
      MPI_Recv(data.data(), 250, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
      in_order += data[0] == i ? 1 : 0;
    }
    CHECK(in_order == messages);
    CHECK(kibibytes("/proc/self/status", "VmHWM:") - before < 18 << 10);
  }
}

MPI_TEST("large messages arrive when the kernel refuses cross-memory attach", "[.refused]") {
  if (skips_without_seccomp()) return;
  REQUIRE(filter_system_calls(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW,
                              true));
  for (int round = 0; round < 3; ++round) {
    std::vector<int> data = series(1 << 20, rank);
    MPI_Sendrecv_replace(data.data(), 1 << 20, MPI_INT, next, 0, previous, 0, comm,
                         MPI_STATUS_IGNORE);
    CHECK((data == series(1 << 20, previous)));
  }
}

MPI_TEST("a rank that has talked to all others holds little, and 4 MiB of it shared", "[.idle]") {
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto before = descriptors();
  for (const int part : {1, 32, 4096, 4096, 4096, 4096, 1}) {
    std::vector<int> all = series(part * size, 0);
    MPI_Alltoall(MPI_IN_PLACE, part, MPI_INT, all.data(), part, MPI_INT, comm);
    REQUIRE(all.back() == part * (rank + 1) - 1);
  }
  MPI_Barrier(comm);
  CHECK(descriptors() - before <= size - 1 + 3); // The inbox, and the processes of two ranks.

  // These have their memory in full, whether it has been touched or not. Two ranks map each ring.
  long rings = 0;
  long inbox = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const auto bytes = static_cast<long>(std::stoul(line.substr(line.find('-') + 1), nullptr, 16) -
                                         std::stoul(line, nullptr, 16));
    if (line.find("herald-ring") != std::string::npos) rings += bytes / 2;
    if (line.find("herald-blocks") != std::string::npos) rings += bytes / 2;
    if (line.find("herald-inbox") != std::string::npos) inbox = bytes;
  }
  MPI_Allreduce(MPI_IN_PLACE, &rings, 1, MPI_LONG, MPI_SUM, comm);
  CHECK(inbox != 0);
  CHECK(rings / size + inbox < 3700 << 10); // The rest is for the counter page and collectives.
  CHECK(kibibytes("/proc/self/status", "RssAnon:") < 8 << 10);
}

} // namespace
} // namespace herald::test
