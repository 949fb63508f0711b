#include "memory/shared/shared_heap.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "memory/cpu/processor.hpp"
#include "memory/fork/fork_handlers.hpp"
#include "memory/machine/available_memory.hpp"
#include "memory/shared/peer_heap.hpp"

namespace herald::memory {
namespace {

constexpr const char* heap_label = "herald-heap";

/// A host's ranks tend to reserve at the same time. So each reserves in steps, and checks the
/// available memory before each step.
constexpr std::size_t reserve_step_bytes = 16 << 20;

/// Below this size, checking the available memory would take longer than the allocation.
constexpr std::size_t least_checked_bytes = 1 << 20;

/// The file has this size from the start, so that a peer need not ask how far it may map.
constexpr std::uint64_t max_heap_bytes = std::uint64_t{1} << 56;

bool host_can_spare(std::size_t bytes) {
  return bytes < least_checked_bytes || bytes + 2 * reserve_step_bytes <= available_memory_bytes();
}

bool allot(const descriptor& file, int mode, std::uint64_t offset, std::size_t bytes) {
  return uninterrupted([&] {
           return ::fallocate(file.get(), mode, static_cast<off_t>(offset),
                              static_cast<off_t>(bytes));
         }) == 0;
}

std::uint64_t inode_of(const descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

/// The whole pages around some bytes of a heap.
struct page_range {
  page_range(const heap_place& place, std::size_t length)
      : offset(place.offset - place.offset % page_bytes()),
        bytes(place.offset - offset + std::max<std::size_t>(length, 1)) {}

  std::uint64_t offset;
  std::size_t bytes;
};

} // namespace

shared_heap::shared_heap() {
  isolate_forked_children();
  rlimit file_size{}; // Growing past it raises SIGXFSZ.
  ::getrlimit(RLIMIT_FSIZE, &file_size);
  const std::uint64_t bytes = std::min<std::uint64_t>(file_size.rlim_cur, max_heap_bytes);
  descriptor made =
      descriptor::open([] { return ::memfd_create(heap_label, MFD_CLOEXEC | MFD_ALLOW_SEALING); });
  if (::ftruncate(made.get(), static_cast<off_t>(bytes)) != 0 ||
      ::fcntl(made.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
    return;
  id_ = inode_of(made);
  file_bytes_ = bytes;
  file_ = std::move(made);
}

heap_place shared_heap::next_place(std::size_t bytes) {
  if (!file_ || bytes > file_bytes_ - end_) return {};
  return {id_, std::exchange(end_, end_ + bytes)};
}

shared_heap::span shared_heap::allocate(std::size_t bytes, backing when) {
  if (bytes > max_heap_bytes || (when != backing::sparse && !host_can_spare(bytes)))
    throw std::bad_alloc();
  const std::size_t size = round_up(std::max<std::size_t>(bytes, 1), page_bytes());
  span made = [&] {
    const fork_lock lock(fork_lock::over::memory);
    const heap_place place = next_place(size);
    mapping pages =
        place ? mapping(file_, place.offset, size, PROT_READ | PROT_WRITE) : mapping(size);
    if (!pages) throw std::bad_alloc();
    return span(*this, std::move(pages), place, true);
  }();
  if (made.place() && when == backing::now && !reserve(file_, made.place(), size))
    throw std::bad_alloc();
  return made;
}

std::shared_ptr<const peer_heap> shared_heap::attach(const descriptor& file) {
  const heap_place start{inode_of(file), 0};
  const fork_lock lock(fork_lock::over::memory);
  if (start.heap == id_) return nullptr;
  if (auto known = attached(start)) return known;
  std::optional<peer_heap> found = peer_heap::of(file);
  if (!found) return nullptr;
  std::erase_if(peers_, [](const auto& each) { return each.second.expired(); });
  auto made = std::make_shared<const peer_heap>(std::move(*found));
  peers_[start.heap] = made;
  return made;
}

std::shared_ptr<const peer_heap> shared_heap::attached(const heap_place& place) const {
  const fork_lock lock(fork_lock::over::memory);
  const auto found = peers_.find(place.heap);
  return found != peers_.end() ? found->second.lock() : nullptr;
}

std::optional<shared_heap::span> shared_heap::map(const heap_place& place, std::size_t bytes) {
  if (!place) return std::nullopt;
  if (place.heap == id_) return map(file_, place, bytes);
  const std::shared_ptr<const peer_heap> owner = attached(place);
  if (!owner || !owner->holds(place.offset, bytes)) return std::nullopt;
  const page_range range(place, bytes);
  return borrow(owner->map(range.offset, range.bytes, PROT_READ | PROT_WRITE), place);
}

std::optional<shared_heap::span> shared_heap::map(const descriptor& file, const heap_place& place,
                                                  std::size_t bytes) {
  if (!place || inode_of(file) != place.heap) return std::nullopt;
  const page_range range(place, bytes);
  return borrow(mapping(file, range.offset, range.bytes, PROT_READ | PROT_WRITE), place);
}

/// A child must map nothing of its parent's peers, since its writes would reach them.
std::optional<shared_heap::span> shared_heap::borrow(mapping pages, const heap_place& place) {
  if (!pages || is_inherited()) return std::nullopt;
  return span(*this, std::move(pages), place, false);
}

bool shared_heap::reserve(const descriptor& file, const heap_place& place, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += reserve_step_bytes) {
    const std::size_t left = bytes - done;
    if (!host_can_spare(left) ||
        !allot(file, 0, place.offset + done, std::min(left, reserve_step_bytes)))
      return false;
  }
  return true;
}

std::pair<heap_place, bool> shared_heap::look_up(const void* first, std::size_t bytes) const {
  const auto* start = static_cast<const std::byte*>(first);
  const std::scoped_lock lock(lock_);
  const auto next = spans_.upper_bound(start);
  if (next == spans_.begin()) return {};
  const auto& [data, found] = *std::prev(next);
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(data);
  if (offset >= found.bytes || bytes > found.bytes - offset) return {};
  return {found.place + offset, found.is_own};
}

std::uint64_t shared_heap::token_for(const void* first, std::size_t bytes) const {
  const auto [place, is_own] = look_up(first, bytes);
  return is_own ? heap_token::mark | place.offset : 0;
}

shared_heap::span::span(shared_heap& home, mapping pages, const heap_place& place, bool owns)
    : home_(home.shared_from_this()),
      pages_(std::move(pages)),
      data_(pages_.data() + place.offset % page_bytes()),
      place_(place),
      owns_(owns) {
  if (!place_) return;
  for_children_ = owns ? std::make_unique<fork_copy>(pages_, home.file_, place.offset)
                       : std::make_unique<fork_copy>(pages_);
  // These pages belong to a file, so they stay the same through MADV_DONTNEED and fork.
  if (owns) stable_range_ = home.registrations_.declare_stable({pages_.data(), pages_.size()});
  const std::scoped_lock lock(home.lock_);
  home.spans_.emplace(data_, entry{pages_.size() - place.offset % page_bytes(), place, owns});
}

shared_heap::span::~span() {
  if (!pages_ || !place_) return;
  if (home_->is_inherited()) {
    // The pages are the child's own. The stable range is leaked, since releasing it takes a lock
    // which another of the parent's threads may have held.
    std::construct_at(&stable_range_);
    return;
  }
  stable_range_.reset();
  for_children_.reset();
  if (owns_)
    allot(home_->file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place_.offset, pages_.size());
  const std::scoped_lock lock(home_->lock_);
  home_->spans_.erase(data_);
}

} // namespace herald::memory
