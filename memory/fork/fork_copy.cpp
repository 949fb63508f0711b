#include "memory/fork/fork_copy.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <tuple>

#include "memory/cpu/processor.hpp"
#include "memory/machine/available_memory.hpp"
#include "memory/os/touched_pages.hpp"

namespace herald::memory {
namespace {

constexpr std::size_t copy_step_bytes = 16 << 20;

/// Most of a copy may stay untouched, so the kernel must neither count it nor use huge pages.
mapping private_pages(std::size_t bytes) {
  mapping made(::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
               bytes);
  if (made) ::madvise(made.data(), bytes, MADV_NOHUGEPAGE);
  return made;
}

bool is_all_zero(const std::byte* first, std::size_t bytes) {
  return first[0] == std::byte{0} && std::memcmp(first, first + 1, bytes - 1) == 0;
}

} // namespace

/// Keeps the copies of one fork from taking the host's last memory. A host's ranks tend to fork at
/// the same time, so this checks the available memory again after each step.
class fork_copy::allowance {
public:
  bool take(std::size_t bytes) {
    if (bytes > left_) {
      if (!host_has_room()) return false;
      left_ = copy_step_bytes;
    }
    left_ -= bytes;
    return true;
  }

private:
  static bool host_has_room() try {
    return available_memory_bytes() >= 3 * copy_step_bytes;
  } catch (const std::exception&) {
    return false;
  }

  /// Below this size, checking the available memory would take longer than the copy.
  std::size_t left_ = 1 << 20;
};

/// A run of a file's pages that have been touched. Those that are only reserved count as holes.
/// A search may pass many spans, so the copies go in the file's order and share its result.
struct fork_copy::extent {
  /// Finds the first that ends after `at`. If there is none, it lies beyond every offset.
  bool move_to(int in_file, off_t at) {
    if (std::exchange(file, in_file) == in_file && at >= searched_from && at < end) return true;
    searched_from = at;
    start = ::lseek(file, at, SEEK_DATA);
    if (start < 0 && errno == ENXIO) {
      start = end = std::numeric_limits<off_t>::max();
      return true;
    }
    end = start < 0 ? -1 : ::lseek(file, start, SEEK_HOLE);
    return end > start;
  }

  int file = -1;
  off_t searched_from = 0;
  off_t start = 0;
  off_t end = 0;
};

bool fork_copy::in_file_order::operator()(const fork_copy* one, const fork_copy* other) const {
  return std::tie(one->file_, one->offset_, one) < std::tie(other->file_, other->offset_, other);
}

/// It is never destroyed, since spans may outlast `main`.
fork_copy::list& fork_copy::all() {
  static auto& copies = *new list;
  return copies;
}

fork_copy::fork_copy(const mapping& pages)
    : pages_(pages.data(), round_up(pages.size(), page_bytes())) {
  const fork_lock lock(fork_lock::over::memory);
  all().insert(this);
}

fork_copy::fork_copy(const mapping& pages, const descriptor& file, std::uint64_t offset)
    : pages_(pages.data(), round_up(pages.size(), page_bytes())),
      file_(&file),
      offset_(offset),
      keeps_content_(true) {
  const fork_lock lock(fork_lock::over::memory);
  all().insert(this);
}

fork_copy::~fork_copy() {
  const fork_lock lock(fork_lock::over::memory);
  all().erase(this);
}

void fork_copy::keep_content() {
  const fork_lock lock(fork_lock::over::memory);
  keeps_content_ = true;
}

mapping fork_copy::make(allowance& memory, extent& latest) const {
  mapping copy = private_pages(pages_.size());
  if (!copy || !keeps_content_) return copy;
  const bool is_whole =
      file_ != nullptr ? read_file(copy, memory, latest) : read_pages(copy, memory);
  return is_whole ? std::move(copy) : mapping();
}

/// Reading the file works even where the program has protected its pages.
bool fork_copy::read_file(const mapping& copy, allowance& memory, extent& latest) const {
  const auto start = static_cast<off_t>(offset_);
  const off_t end = start + std::ssize(pages_);
  for (off_t at = start; at < end;) {
    if (!latest.move_to(file_->get(), at)) return false;
    at = std::max(at, latest.start);
    if (at >= end) break;
    const std::size_t bytes =
        std::min(static_cast<std::size_t>(std::min(latest.end, end) - at), copy_step_bytes);
    if (!memory.take(bytes)) return false;
    std::byte* into = copy.data() + (at - start);
    ::madvise(into, bytes, MADV_POPULATE_WRITE);
    const ssize_t done = uninterrupted([&] { return ::pread(file_->get(), into, bytes, at); });
    if (done <= 0) return false;
    at += done;
  }
  return true;
}

bool fork_copy::read_pages(const mapping& copy, allowance& memory) const {
  const std::size_t page = page_bytes();
  return for_each_touched_page(pages_, [&](std::size_t at) {
    if (is_all_zero(&pages_[at], page)) return true;
    if (!memory.take(page)) return false;
    std::memcpy(copy.data() + at, &pages_[at], page);
    return true;
  });
}

void fork_copy::make_all() noexcept {
  allowance memory;
  extent latest;
  for (fork_copy* each : all()) each->copy_ = each->make(memory, latest);
}

void fork_copy::drop_all() noexcept {
  for (fork_copy* each : all()) each->copy_ = {};
}

void fork_copy::install_all() noexcept {
  for (fork_copy* each : std::exchange(all(), {})) {
    void* place = each->pages_.data();
    const std::size_t bytes = each->pages_.size();
    mapping copy = std::move(each->copy_);
    if (copy &&
        ::mremap(copy.data(), bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place) {
      copy.release();
    } else if (each->file_ == nullptr ||
               ::mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED,
                      each->file_->get(), static_cast<off_t>(each->offset_)) != place) {
      ::mprotect(place, bytes, PROT_READ);
    }
  }
}

} // namespace herald::memory
