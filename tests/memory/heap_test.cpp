#include <sys/resource.h>
#include <sys/stat.h>

#include <fstream>

#include "memory/cpu/cache_copy.hpp"
#include "memory/machine/available_memory.hpp"
#include "memory/shared/heap_allocator.hpp"
#include "memory/shared/heap_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace {

using memory::shared_heap;

struct with_heap {
  std::shared_ptr<shared_heap> heap = std::make_shared<shared_heap>();
};

std::size_t memory_behind(const shared_heap& heap) {
  struct stat status{};
  REQUIRE(::fstat(heap.file().get(), &status) == 0);
  return static_cast<std::size_t>(status.st_blocks) * 512;
}

TEST_CASE_METHOD(with_heap, "a span can be mapped again, and shows zeros once it is freed",
                 "[memory]") {
  std::optional<shared_heap::span> own(heap->allocate(100'000));
  const memory::heap_place place = heap->place_of(own->data() + 5000, 10);
  CHECK(memory_behind(*heap) >= 100'000);
  own->data()[5003] = std::byte{7};
  const auto peer = std::make_shared<shared_heap>();
  CHECK(!peer->map(place, 10));
  const auto attached = peer->attach(heap->file());
  const std::optional<shared_heap::span> other = peer->map(place, 10);
  REQUIRE(other);
  CHECK(other->data()[3] == std::byte{7});

  CHECK(!heap->place_of(own->data() + 5000, 1 << 20));
  CHECK(!heap->place_of(&place, 1));
  CHECK(!peer->map(place, SIZE_MAX / 2));
  CHECK(!peer->map(peer->file(), place, 10));

  own.reset();
  CHECK(memory_behind(*heap) == 0);
  const shared_heap::span next = heap->allocate(100'000);
  std::fill_n(next.data(), 100'000, std::byte{9});
  CHECK(other->data()[3] == std::byte{0});
}

TEST_CASE_METHOD(with_heap, "more than the host has is refused before any is taken", "[memory]") {
  const shared_heap::span small = heap->allocate(1);
  for (const std::size_t size : {2 * memory::available_memory_bytes(), SIZE_MAX})
    CHECK_THROWS_AS(heap->allocate(size), std::bad_alloc);
  CHECK(memory_behind(*heap) == memory::page_bytes());
}

TEST_CASE("under a limit on files' sizes, spans are private", "[memory]") {
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit low{4096, before.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &low);
  const auto heap = std::make_shared<shared_heap>();
  const shared_heap::span own = heap->allocate(100'000);
  ::setrlimit(RLIMIT_FSIZE, &before);
  own.data()[99'999] = std::byte{1};
  CHECK(!own.place());
  CHECK(heap->token_for(own.data(), 10) == 0);
}

TEST_CASE_METHOD(with_heap, "a reader copies what a token names, and no more than there is",
                 "[memory]") {
  // The second span lies across the border of two views.
  const auto gap = heap->allocate((256 << 20) - 8192, shared_heap::backing::later);
  const bytes data = noise(50'000, 1);
  const shared_heap::span own = heap->allocate(data.size());
  std::ranges::copy(data, own.data());
  const std::uint64_t token = heap->token_for(own.data(), data.size());
  memory::heap_reader reader(memory::peer_heap::of(heap->file()).value());
  bytes copy(data.size());
  const auto whole_bytes = GENERATE(as<std::size_t>(), 50'000, memory::past_cache_bytes);
  CHECK(reader.read(token, copy, whole_bytes));
  CHECK((copy == data));
  CHECK(!reader.read(token + (std::uint64_t{1} << 56), copy, whole_bytes));
}

TEST_CASE_METHOD(with_heap, "a peer's heap is mapped at offsets beyond the address space",
                 "[memory]") {
  const std::uint64_t offset = GENERATE(0ULL, 1ULL << 20, 3ULL << 49);
  const memory::mapping own(heap->file(), offset, 1, PROT_WRITE);
  own.data()[9] = std::byte{5};
  const memory::mapping other = memory::peer_heap::of(heap->file())->map(offset, 10, PROT_READ);
  REQUIRE(other);
  CHECK(other.data()[9] == std::byte{5});
}

TEST_CASE_METHOD(with_heap, "blocks of any size are aligned, shareable and apart", "[memory]") {
  memory::heap_allocator blocks(heap);
  dice choose(3);
  std::vector<std::pair<std::byte*, bytes>> out;
  const auto give_back = [&](std::size_t which) {
    const auto& [block, content] = out[which];
    REQUIRE(std::equal(content.begin(), content.end(), block));
    REQUIRE(blocks.give_back(block));
    REQUIRE(!blocks.give_back(block));
    out.erase(out.begin() + static_cast<std::ptrdiff_t>(which));
  };
  for (std::size_t round = 0; round < 600; ++round) {
    const std::size_t size = choose.below(std::size_t{2} << choose.below(17));
    const std::size_t alignment = std::size_t{1} << (choose.one_in(8) ? choose.below(17) : 0);
    auto* block = static_cast<std::byte*>(blocks.take(size, alignment));
    REQUIRE(reinterpret_cast<std::uintptr_t>(block) % std::max<std::size_t>(alignment, 64) == 0);
    REQUIRE((size == 0 || heap->place_of(block, size)));
    std::ranges::copy(out.emplace_back(block, noise(size, round)).second, block);
    if (choose.one_in(2)) give_back(choose.below(out.size()));
  }
  while (!out.empty()) give_back(0);
}

TEST_CASE_METHOD(with_heap, "a freed block keeps its pages for the next, within a limit",
                 "[memory]") {
  memory::heap_allocator blocks(heap);
  const auto touched = [&](std::size_t size) -> void* {
    auto* const block = static_cast<std::byte*>(blocks.take(size, 1));
    std::fill_n(block, size, std::byte{1});
    return block;
  };
  void* const first = touched(100'000);
  blocks.give_back(first);
  CHECK(memory_behind(*heap) >= 100'000);
  CHECK(touched(90'000) == first);
  std::vector<void*> many(10);
  for (void*& each : many) each = touched(4 << 20);
  many.push_back(touched(20 << 20));
  for (void* each : many) blocks.give_back(each);
  CHECK(memory_behind(*heap) <= (16 << 20) + 200'000);
}

TEST_CASE("headroom is the least that the host and any control group leave", "[memory]") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("herald-room-" + std::to_string(::getpid()));
  const auto write = [&](const fs::path& file, const char* text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  CHECK(memory::available_memory_bytes(root) == SIZE_MAX);
  write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 800 kB\nSwapFree: 200 kB\n");
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  CHECK(memory::available_memory_bytes(root) == 1'024'000);
  write("sys/fs/cgroup/job/memory.max", "500000\n");
  write("sys/fs/cgroup/job/memory.current", "400000\n");
  write("sys/fs/cgroup/job/memory.stat", "anon 5\ninactive_file 30000\nactive_file 20000\n");
  CHECK(memory::available_memory_bytes(root) == 150'000);
  write("proc/self/cgroup", "3:cpu:/other\n4:memory:/old\n");
  write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "7000\n");
  write("sys/fs/cgroup/memory/old/memory.usage_in_bytes", "9000\n");
  CHECK(memory::available_memory_bytes(root) == 0);
  fs::remove_all(root);
}

} // namespace
} // namespace herald::test
