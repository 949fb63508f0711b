#include "api/shmem/symmetric_memory.hpp"

#include "api/shmem/atomics.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald::shmem {
namespace {

constexpr std::size_t max_heap_alignment = 1 << 30;

/// Below this size, stores are quicker than having pages taken away and faulted in again.
constexpr std::size_t least_discarded_bytes = 1 << 20;

constexpr std::chrono::seconds transfer_patience(10);

/// It is never freed, since the program's variables live in it.
const memory::shared_heap::span* symmetric_pages = nullptr;

bool lies_in(std::span<const std::byte> whole, const void* first, std::size_t bytes) {
  const std::size_t at =
      reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(whole.data());
  return at < whole.size() && bytes <= whole.size() - at;
}

const memory::shared_heap::span& map_pages(memory::shared_heap& home, std::size_t bytes) try {
  symmetric_pages =
      new memory::shared_heap::span(home.allocate(bytes, memory::shared_heap::backing::sparse));
  if (!symmetric_pages->place())
    fail("symmetric memory needs a file of {} bytes in memory; is `ulimit -f` too low?", bytes);
  symmetric_pages->leave_out_of_core_dumps(); // Each block is put back as it is given out.
  return *symmetric_pages;
} catch (const std::bad_alloc&) {
  fail(
      "there is no room for {} bytes of addresses; lower SHMEM_SYMMETRIC_SIZE, or raise `ulimit "
      "-v`",
      bytes);
}

} // namespace

symmetric_memory::symmetric_memory(actors::core& runtime, const actors::communicator& world,
                                   memory::program_data program, const plan& wish)
    : blocks(memory::round_up(wish.heap_bytes, memory::page_bytes())),
      program_(std::move(program)),
      has_variables_(wish.has_variables),
      has_adapters_(runtime.net().registrar() != nullptr) {
  if (program_.writable.size() >= ranges_.size())
    fail("the program has {} writable segments, which is too many", program_.writable.size());
  std::size_t bytes = ranges_[0].bytes = memory::round_up(wish.heap_bytes, memory::page_bytes());
  for (std::size_t i = 0; has_variables_ && i < program_.writable.size(); ++i) {
    const std::span<std::byte> pages = program_.writable[i].pages;
    ranges_[i + 1] = {pages.data(), pages.size(), std::exchange(bytes, bytes + pages.size())};
  }
  memory::shared_heap& home = *runtime.heap();
  std::byte* const start = ranges_[0].start =
      memory::align_up(map_pages(home, bytes + heap_alignment()).data(), heap_alignment());
  if (has_variables_)
    share_variables(runtime, home.place_of(start, bytes).offset + heap().size(),
                    wish.has_other_threads);
  region_.emplace(runtime, world,
                  actors::part_options{.from = actors::part_options::source::registered,
                                       .data = start,
                                       .bytes = bytes,
                                       .find_arithmetic = find_atomic,
                                       .is_lock_free = true});
}

/// MPI may be using the variables already. The runtime's thread must not write to them meanwhile,
/// and an adapter would stay with their old pages.
void symmetric_memory::share_variables(actors::core& runtime, std::uint64_t offset,
                                       bool has_other_threads) const {
  memory::shared_heap& home = *runtime.heap();
  const auto is_registered = [&](const auto& each) {
    return home.registrations().overlaps_stable(each.pages);
  };
  if (std::ranges::any_of(program_.writable, is_registered))
    fail("RDMA reaches an MPI window on a global or static variable; make that after shmem_init");
  actors::scheduler& progress = runtime.progress();
  for (const actors::time_point limit = progress.now() + transfer_patience;; runtime.poll()) {
    const std::unique_lock paused = progress.pause_background();
    if (!has_adapters_ || !progress.has_unfinished_transfers())
      return program_.share(home.file(), offset, has_other_threads);
    if (progress.now() > limit)
      fail("MPI has transfers under way over RDMA; complete those before shmem_init");
  }
}

symmetric_memory::~symmetric_memory() {
  region_.reset();
  ::madvise(heap().data(), heap().size(), MADV_REMOVE);
}

std::size_t symmetric_memory::heap_alignment() const {
  return std::clamp(std::bit_floor(heap().size()), memory::page_bytes(), max_heap_alignment);
}

bool symmetric_memory::is_constant(const void* first, std::size_t bytes) const {
  return has_variables_ && std::ranges::any_of(program_.constant, [&](const auto& each) {
           return lies_in(each, first, bytes);
         });
}

void symmetric_memory::refuse(const void* first, std::size_t bytes, const char* name) const {
  if (first == nullptr) fail("{} is a null pointer", name);
  if (find(first, 0)) {
    fail("{} bytes from {} ({}) on reach past the end of {}", bytes, name, first,
         lies_in(heap(), first, 0) ? "the symmetric heap" : "the program's variables");
  }
  const auto holds_it = [&](const auto& each) { return lies_in(each.pages, first, 0); };
  if (std::ranges::any_of(program_.writable, holds_it))
    fail("{} ({}) is not symmetric, since the PEs run different programs", name, first);
  if (is_constant(first, 0)) fail("{} ({}) is a constant", name, first);
  fail(
      "{} ({}) is not symmetric: it is neither in the symmetric heap, nor a global or static "
      "variable of the executable",
      name, first);
}

void symmetric_memory::describe(const void* address, actors::awaited_variable& variable) const {
  auto& text = variable.place;
  if (!lies_in(heap(), address, 0)) {
    variable.address = reinterpret_cast<std::uintptr_t>(address) - program_.load_bias;
    fmt::format_to_n(text.data(), text.size(), "the variable at {:#x}", variable.address);
    return;
  }
  const auto offset =
      static_cast<std::size_t>(static_cast<const std::byte*>(address) - heap().data());
  const std::unique_lock lock(blocks_mutex, std::try_to_lock);
  if (const auto block = lock ? blocks.at(offset) : std::nullopt) {
    fmt::format_to_n(text.data(), text.size(), "byte {} of allocation {} ({} bytes)",
                     offset - block->offset, block->number, block->bytes);
  } else {
    fmt::format_to_n(text.data(), text.size(), "byte {} of the symmetric heap", offset);
  }
}

void symmetric_memory::clear(std::span<std::byte> bytes) const {
  const std::size_t page = memory::page_bytes();
  if (bytes.size() >= least_discarded_bytes && can_discard_pages()) {
    const auto lead = static_cast<std::size_t>(memory::align_up(bytes.data(), page) - bytes.data());
    const std::size_t whole = (bytes.size() - lead) / page * page;
    if (::madvise(bytes.data() + lead, whole, MADV_REMOVE) == 0) {
      std::ranges::fill(bytes.first(lead), std::byte{0});
      bytes = bytes.subspan(lead + whole);
    }
  }
  std::ranges::fill(bytes, std::byte{0});
}

} // namespace herald::shmem
