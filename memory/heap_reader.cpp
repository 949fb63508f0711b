#include "memory/heap_reader.hpp"

#include <sys/stat.h>

#include "memory/far_copy.hpp"

namespace herald::memory {
namespace {

constexpr std::size_t view_bytes = 256 << 20;
constexpr std::size_t max_views = 16;

} // namespace

bool heap_reader::read(pid_t owner, std::uint64_t token, std::span<std::byte> into,
                       std::size_t whole_bytes) {
  const auto number = static_cast<int>(token >> heap_token::offset_bits) & heap_token::max_file;
  std::uint64_t offset = token & heap_token::offset_mask;
  if (!open(owner, number, offset + into.size())) return false;
  const auto copy = whole_bytes >= past_cache_bytes ? copy_past_cache : copy_through_cache;
  while (!into.empty()) {
    const std::size_t within = offset % view_bytes;
    const mapping& view = view_at(offset - within);
    if (!view) return false;
    const std::size_t bytes = std::min(into.size(), view_bytes - within);
    copy(into.data(), view.data() + within, bytes);
    offset += bytes;
    into = into.subspan(bytes);
  }
  return true;
}

/// A load from past the file's end would raise SIGBUS.
bool heap_reader::open(pid_t owner, int number, std::uint64_t end) {
  if (end <= file_bytes_) return true;
  if (!file_) file_ = open_heap_of(owner, number);
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) return false;
  file_bytes_ = static_cast<std::uint64_t>(status.st_size);
  return end <= file_bytes_;
}

const mapping& heap_reader::view_at(std::uint64_t offset) {
  // Offsets only grow, so the lowest is the likeliest to have been freed.
  if (views_.size() == max_views && !views_.contains(offset)) views_.erase(views_.begin());
  return views_.try_emplace(offset, file_, offset, view_bytes, PROT_READ).first->second;
}

} // namespace herald::memory
