#include "memory/shared_heap.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "memory/far_segment.hpp"
#include "memory/headroom.hpp"
#include "memory/processor.hpp"

namespace herald::memory {
namespace {

constexpr const char* heap_label = "herald-heap";

/// A host's ranks tend to reserve at the same time. So each goes in steps, and looks again.
constexpr std::size_t reserve_step_bytes = 16 << 20;

/// For less than this, looking would take longer than the allocation.
constexpr std::size_t least_checked_bytes = 1 << 20;

constexpr std::size_t max_span_bytes = std::size_t{1} << 56;

bool host_can_spare(std::size_t bytes) {
  return bytes < least_checked_bytes || bytes + 2 * reserve_step_bytes <= headroom_bytes();
}

bool allot(const descriptor& file, int mode, std::uint64_t offset, std::size_t bytes) {
  return uninterrupted([&] {
           return ::fallocate(file.get(), mode, static_cast<off_t>(offset),
                              static_cast<off_t>(bytes));
         }) == 0;
}

bool reserve_in(const descriptor& file, std::uint64_t offset, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += reserve_step_bytes) {
    const std::size_t left = bytes - done;
    if (!host_can_spare(left) || !allot(file, 0, offset + done, std::min(left, reserve_step_bytes)))
      return false;
  }
  return true;
}

/// Returns no descriptor unless the heap is there, and holds these bytes.
descriptor open_heap(const heap_place& place, std::size_t bytes) {
  descriptor file = open_heap_of(place.process, place.file);
  struct stat status {};
  const bool is_it = file && ::fstat(file.get(), &status) == 0 && status.st_ino == place.inode &&
                     place.offset + bytes <= static_cast<std::uint64_t>(status.st_size);
  return is_it ? std::move(file) : descriptor();
}

} // namespace

descriptor open_heap_of(pid_t process, int file) try {
  descriptor opened = open_far_segment(descriptors_of(process) / std::to_string(file), heap_label,
                                       segment::access::read_write);
  const int seals = ::fcntl(opened.get(), F_GET_SEALS);
  return seals > 0 && (seals & F_SEAL_SHRINK) != 0 ? std::move(opened) : descriptor();
} catch (const std::system_error&) {
  return {};
}

heap_place shared_heap::next_place(std::size_t bytes) {
  const std::scoped_lock lock(growth_);
  if (!file_) {
    descriptor made(::memfd_create(heap_label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    struct stat status {};
    if (::fcntl(made.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0 ||
        ::fstat(made.get(), &status) != 0)
      return {};
    end_ = {::getpid(), made.get(), status.st_ino, 0};
    file_ = std::move(made);
  }
  rlimit file_size{}; // Growing past it raises SIGXFSZ.
  ::getrlimit(RLIMIT_FSIZE, &file_size);
  const std::uint64_t end = end_.offset + bytes;
  if (end_.process != ::getpid() || end > file_size.rlim_cur ||
      ::ftruncate(file_.get(), static_cast<off_t>(end)) != 0)
    return {};
  return std::exchange(end_, end_ + bytes);
}

shared_heap::span shared_heap::allocate(std::size_t bytes, backing when) {
  if (bytes > max_span_bytes || !host_can_spare(bytes)) throw std::bad_alloc();
  const std::size_t size = round_up(std::max<std::size_t>(bytes, 1), page_bytes());
  const heap_place place = next_place(size);
  mapping pages =
      place ? mapping(file_, place.offset, size, PROT_READ | PROT_WRITE) : mapping(size);
  if (!pages) throw std::bad_alloc();
  span made(*this, std::move(pages), place, true);
  if (place && when == backing::now && !reserve_in(file_, place.offset, size))
    throw std::bad_alloc();
  return made;
}

std::optional<shared_heap::span> shared_heap::map(const heap_place& place, std::size_t bytes) {
  const descriptor file = place ? open_heap(place, bytes) : descriptor();
  if (!file) return std::nullopt;
  const std::size_t lead = place.offset % page_bytes();
  mapping pages(file, place.offset - lead, lead + std::max<std::size_t>(bytes, 1),
                PROT_READ | PROT_WRITE);
  if (!pages) return std::nullopt;
  return span(*this, std::move(pages), place, false);
}

bool shared_heap::reserve(const heap_place& place, std::size_t bytes) {
  const descriptor file = open_heap(place, bytes);
  return file && reserve_in(file, place.offset, bytes);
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
  if (!is_own || place.file > heap_token::max_file ||
      place.offset + bytes > heap_token::offset_mask)
    return 0;
  return heap_token::mark | static_cast<std::uint64_t>(place.file) << heap_token::offset_bits |
         place.offset;
}

shared_heap::span::span(shared_heap& home, mapping pages, const heap_place& place, bool owns)
    : home_(home.shared_from_this()),
      pages_(std::move(pages)),
      data_(pages_.data() + place.offset % page_bytes()),
      place_(place),
      owns_(owns) {
  if (!place_) return;
  // These pages belong to a file, so they stay the same through MADV_DONTNEED and fork.
  if (owns) tenure_ = home.registrations_.vouch_for({pages_.data(), pages_.size()});
  const std::scoped_lock lock(home.lock_);
  home.spans_.emplace(data_, entry{pages_.size() - place.offset % page_bytes(), place, owns});
}

shared_heap::span::~span() {
  tenure_.reset();
  if (!pages_ || !place_) return;
  if (owns_ && place_.process == ::getpid()) // A forked child must leave its parent's data alone.
    allot(home_->file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place_.offset, pages_.size());
  const std::scoped_lock lock(home_->lock_);
  home_->spans_.erase(data_);
}

} // namespace herald::memory
