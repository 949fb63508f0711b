// Symmetric memory: the heap, and the program's variables.

#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include <mpi.h>

#include "api/shmem/heap_blocks.hpp"
#include "tests/api/shmem/pes.hpp"

namespace herald::test {
namespace {

std::array<int, 3> initialised{7, 8, 9};
std::array<char, 1 << 20> zeroed;
const std::array<long, 2> constants{11, 12};

/// Static initialisation comes before `shmem_init`.
const bool has_written_early = (zeroed[500'000] = 'x') != 0;

TEST_CASE("variables keep their values, and other PEs reach them", "[memory]") {
  CHECK(has_written_early);
  CHECK(shmem_int_g(&initialised[1], right) == 8);
  CHECK(shmem_char_g(&zeroed[500'000], right) == 'x');
  CHECK(shmem_long_g(&constants[1], right) == 12);
  shmem_barrier_all();
  shmem_int_p(&initialised[2], me, right);
  shmem_char_p(&zeroed.back(), static_cast<char>(me + 1), right);
  shmem_barrier_all();
  CHECK(initialised == std::array{7, 8, left});
  CHECK(zeroed.back() == left + 1);

  const int on_stack = 0;
  CHECK(shmem_addr_accessible(&zeroed, right) == 1);
  CHECK(shmem_addr_accessible(&on_stack, right) == 0);
  CHECK(shmem_addr_accessible(&zeroed, pes) == 0);
  CHECK(shmem_ptr(&on_stack, right) == nullptr);
}

TEST_CASE("shmem_ptr reaches just the PEs of SHMEM_TEAM_SHARED", "[memory]") {
  static long variable;
  const symmetric<long> block(1);
  variable = block[0] = me;
  shmem_barrier_all();
  for (int pe = 0; pe < pes; ++pe) {
    const bool is_shared = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
    for (const long* own : {&variable, block.data()}) {
      // Asking makes the target wake by itself for good, so only a job with threads asks.
      if (pe != me && std::getenv("WITH_THREADS") == nullptr) continue;
      const auto* theirs = static_cast<const long*>(shmem_ptr(own, pe));
      CHECK((theirs != nullptr) == is_shared);
      CHECK((theirs == nullptr || *theirs == pe));
    }
  }
}

TEST_CASE("a forked child has its own copy of symmetric memory", "[memory][fork]") {
  static long variable;
  const symmetric<long> block(1);
  variable = block[0] = 5;
  const pid_t child = ::fork();
  if (child == 0) {
    const bool is_whole = variable == 5 && block[0] == 5 && zeroed[500'000] == 'x';
    variable = block[0] = 6;
    ::_exit(is_whole ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(variable == 5);
  CHECK(block[0] == 5);
}

TEST_CASE("the heap is as large as SHMEM_SYMMETRIC_SIZE, and then gives null", "[memory]") {
  constexpr std::size_t heap_bytes = 24 << 20;
  CHECK(shmem_malloc(heap_bytes + 1) == nullptr);
  CHECK(shmem_malloc(SIZE_MAX) == nullptr);
  CHECK(shmem_calloc(SIZE_MAX / 2, 4) == nullptr);
  CHECK(shmem_malloc(0) == nullptr);
  void* whole = shmem_malloc(heap_bytes);
  REQUIRE(whole != nullptr);
  CHECK(shmem_malloc(1) == nullptr);
  CHECK(shmem_realloc(whole, heap_bytes + 1) == nullptr);
  shmem_free(whole);
}

TEST_CASE("blocks are aligned, zeroed and moved as asked", "[memory]") {
  const std::size_t bytes = GENERATE(100U, 3U << 20);
  void* small = shmem_malloc(1);
  auto* dirty = static_cast<char*>(shmem_malloc(bytes));
  std::fill_n(dirty, bytes, 'a');
  void* aligned = shmem_align(1 << 16, 1);
  CHECK(reinterpret_cast<std::uintptr_t>(aligned) % (1 << 16) == 0);
  auto* grown = static_cast<char*>(shmem_realloc(dirty, 2 * bytes + (1 << 16)));
  CHECK(std::string_view(grown, bytes).find_first_not_of('a') == std::string_view::npos);
  shmem_free(grown);
  {
    const symmetric<char> cleared(bytes);
    CHECK(cleared.data() == dirty);
    CHECK(cleared.content() == std::vector<char>(bytes));
  }
  CHECK(shmem_align(24, 1) == nullptr);
  shmem_free(aligned);
  shmem_free(small);
}

TEST_CASE("heap blocks never overlap, and all their room comes back", "[memory]") {
  constexpr std::size_t heap_bytes = 1 << 16;
  std::mt19937 random(static_cast<unsigned>(me));
  shmem::heap_blocks heap(heap_bytes);
  std::map<std::size_t, std::size_t> out;
  for (int step = 0; step < 3000; ++step) {
    const std::size_t bytes = 1 + random() % 3000;
    const auto chosen = out.lower_bound(random() % heap_bytes);
    if (chosen == out.end() || step % 3 == 0) {
      const std::size_t alignment = std::size_t{1} << random() % 12;
      if (const auto offset = heap.take(bytes, alignment)) {
        REQUIRE((*offset % alignment == 0 && out.emplace(*offset, bytes).second));
      }
    } else if (step % 3 == 1) {
      if (heap.resize(chosen->first, bytes)) chosen->second = bytes;
      REQUIRE(heap.at(chosen->first + chosen->second - 1).value().offset == chosen->first);
    } else {
      heap.give_back(out.extract(chosen).key());
    }
    std::size_t end = 0;
    const bool are_apart = std::ranges::all_of(out, [&](const auto& each) {
      return std::exchange(end, each.first + each.second) <= each.first;
    });
    REQUIRE((are_apart && end <= heap_bytes));
  }
  for (const auto& [offset, bytes] : out) heap.give_back(offset);
  CHECK(heap.take(heap_bytes, 1) == 0);
}

TEST_CASE("MPI runs beside OpenSHMEM, on its memory too", "[memory]") {
  const symmetric<int> block(2);
  MPI_Init(nullptr, nullptr);
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  CHECK(rank == me);
  shmem_int_p(block.data(), me, right);
  shmem_barrier_all();
  MPI_Allreduce(&block[0], &block[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  shmem_barrier_all();
  CHECK(shmem_int_g(&block[1], right) == pes * (pes - 1) / 2);
}

} // namespace
} // namespace herald::test
