#include "memory/counter_page.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "memory/processor.hpp"

namespace herald::memory {
namespace {

constexpr const char* page_label = "herald-counters";
constexpr std::uint64_t page_magic = 0x31'73'72'74'6e'63'64'68; // "hdcntrs1"

/// The page's layout. Its runtime is the only writer. An entry is complete before `entry_count`
/// covers it (release, then acquire), and never changes, so a reader has nothing to wait for.
struct page {
  struct entry {
    std::array<char, 24> owner; ///< Padded with zeros.
    std::array<char, 32> name;
    counter_kind kind;
    std::uint32_t value_index;
  };

  std::uint64_t magic;
  std::atomic<std::uint32_t> entry_count;
  std::array<entry, 190> entries;
  alignas(writer_distance_bytes) std::array<std::atomic<std::uint64_t>, 512> values;
};
static_assert(sizeof(page) == 16384);

template <std::size_t Size>
std::string text_of(const std::array<char, Size>& field) {
  return {field.data(), ::strnlen(field.data(), Size)};
}

std::vector<counter_reading> read_page(const segment& memory) {
  std::vector<counter_reading> readings;
  const auto* content = reinterpret_cast<const page*>(memory.data());
  if (memory.size() < sizeof(page) || content->magic != page_magic) return readings;
  const std::size_t count = content->entry_count.load(std::memory_order_acquire);
  for (std::size_t i = 0; i < std::min(count, content->entries.size()); ++i) {
    const page::entry& entry = content->entries[i];
    readings.push_back({text_of(entry.owner), text_of(entry.name), entry.kind,
                        content->values.at(entry.value_index).load(std::memory_order_relaxed)});
  }
  return readings;
}

} // namespace

counter_page::counter_page() : segment_(segment::create(page_label, sizeof(page), sizeof(page))) {
  reinterpret_cast<page*>(segment_.data())->magic = page_magic;
}

counter counter_page::add(std::string_view owner, std::string_view name, counter_kind kind) {
  auto& content = *reinterpret_cast<page*>(segment_.data());
  if (owner != last_owner_) {
    last_owner_ = owner;
    next_value_ = static_cast<std::uint32_t>(
        round_up(next_value_, writer_distance_bytes / sizeof(std::uint64_t)));
  }
  const std::uint32_t index = content.entry_count.load(std::memory_order_relaxed);
  page::entry& entry = content.entries.at(index);
  if (owner.size() > entry.owner.size() || name.size() > entry.name.size()) {
    throw std::length_error("a counter's name is too long");
  }
  owner.copy(entry.owner.data(), owner.size());
  name.copy(entry.name.data(), name.size());
  entry.kind = kind;
  entry.value_index = next_value_++;
  const counter result(content.values.at(entry.value_index));
  content.entry_count.store(index + 1, std::memory_order_release);
  return result;
}

std::vector<std::vector<counter_reading>> read_counter_pages(pid_t process) {
  namespace fs = std::filesystem;
  std::vector<fs::path> paths;
  const std::string target = std::string("/memfd:") + page_label + " (deleted)";
  for (const auto& entry : fs::directory_iterator("/proc/" + std::to_string(process) + "/fd")) {
    std::error_code closed_meanwhile;
    if (fs::read_symlink(entry, closed_meanwhile) == target) paths.push_back(entry);
  }
  std::vector<std::vector<counter_reading>> pages;
  for (const fs::path& path : paths) {
    const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file) pages.push_back(read_page(segment::attach(file, segment::access::read)));
  }
  return pages;
}

} // namespace herald::memory
