#include "api/mpi/observers/buffers_in_flight.hpp"

#include <map>
#include <set>

#include <boost/container_hash/hash.hpp>
#include <fmt/core.h>

#include "api/mpi/observers/findings.hpp"

namespace herald::mpi::observers {
namespace {

/// A program that seldom flushes must not fill the memory. Later accesses go unchecked.
constexpr std::size_t max_accesses_per_window = 1 << 16;

/// Sets of bytes, each of which is found by its bounds.
class bounds_index {
public:
  void add(const byte_set& bytes, const flight& owner) {
    if (!bytes.empty()) by_width_[width_of(bytes)].emplace(key{bytes.low(), &owner}, &bytes);
  }

  void remove(const byte_set& bytes, const flight& owner) {
    if (!bytes.empty()) by_width_[width_of(bytes)].erase({bytes.low(), &owner});
  }

  const flight* find_overlap(const byte_set& bytes) const {
    if (bytes.empty()) return nullptr;
    for (const auto& [width, sets] : by_width_) {
      const std::uintptr_t reach = std::min(bytes.low(), (std::uintptr_t{1} << width) - 1);
      for (auto next = sets.lower_bound({bytes.low() - reach, nullptr});
           next != sets.end() && next->first.first < bytes.high(); ++next) {
        if (next->second->overlaps(bytes)) return next->first.second;
      }
    }
    return nullptr;
  }

private:
  using key = std::pair<std::uintptr_t, const flight*>;

  /// Sets of like length are kept together, so that a long one does not widen each search.
  static unsigned width_of(const byte_set& bytes) {
    return static_cast<unsigned>(std::bit_width(bytes.high() - bytes.low()));
  }

  std::map<unsigned, std::map<key, const byte_set*>> by_width_;
};

struct flight_table {
  std::mutex mutex;
  bounds_index read;
  bounds_index written;
  std::map<std::uintptr_t, std::multimap<int, std::shared_ptr<flight>>> accesses; ///< By window.
};

flight_table& flights() {
  static auto* const table = new flight_table;
  return *table;
}

} // namespace

void byte_set::add(const memory::buffer& data) {
  const auto base = reinterpret_cast<std::uintptr_t>(data.base);
  const auto add_piece = [&](memory::layout::piece each) {
    const std::uintptr_t first = base + static_cast<std::uintptr_t>(each.offset);
    if (each.bytes != 0 && blocks_.size() < max_blocks)
      blocks_.emplace_back(first, first + each.bytes);
  };
  if (data.size == 0) return;
  data.contiguous() ? add_piece({0, data.size})
                    : data.shape->for_each_piece(0, data.size, add_piece);
}

void byte_set::sort() {
  std::ranges::sort(blocks_);
  std::size_t kept = 0;
  for (const auto& [first, end] : blocks_) {
    if (kept != 0 && first <= blocks_[kept - 1].second) {
      blocks_[kept - 1].second = std::max(blocks_[kept - 1].second, end);
    } else {
      blocks_[kept++] = {first, end};
    }
  }
  blocks_.resize(kept);
}

bool byte_set::overlaps(const byte_set& other) const {
  for (auto own = blocks_.begin(), theirs = other.blocks_.begin();
       own != blocks_.end() && theirs != other.blocks_.end();) {
    if (own->first < theirs->second && theirs->first < own->second) return true;
    ++(own->second <= theirs->first ? own : theirs);
  }
  return false;
}

std::size_t byte_set::checksum() const {
  std::size_t sum = 0;
  for (const auto& [first, end] : blocks_)
    boost::hash_combine(
        sum, std::hash<std::string_view>()({reinterpret_cast<const char*>(first), end - first}));
  return sum;
}

void check_overlaps(const call_buffers& used, const call_site& site) {
  if (used.written.overlaps(used.read) && is_new_finding("own overlap", site, {})) {
    print_finding(
        severity::error,
        fmt::format("overlap: the send and receive buffers of {} overlap", site_text(site)));
  }
  const auto check = [&](const byte_set& bytes, const char* does, const bounds_index& among,
                         const char* other_does) {
    std::unique_lock lock(flights().mutex);
    const flight* found = among.find_overlap(bytes);
    const call_site* other = found != nullptr ? &found->site() : nullptr;
    lock.unlock();
    if (other == nullptr || !is_new_finding("overlap", site, other->where)) return;
    print_finding(severity::error,
                  fmt::format("overlap: {} {} a buffer that {} is still {}", site_text(site), does,
                              site_text(*other), other_does));
  };
  check(used.written, "receives into", flights().written, "receiving into");
  check(used.written, "receives into", flights().read, "sending");
  check(used.read, "sends", flights().written, "receiving into");
}

flight::flight(std::shared_ptr<const call_buffers> used, const call_site& site)
    : used_(std::move(used)), site_(site), checksum_(used_->read.checksum()) {
  check_overlaps(*used_, site_);
  const std::scoped_lock lock(flights().mutex);
  flights().read.add(used_->read, *this);
  flights().written.add(used_->written, *this);
}

bool flight::release() {
  if (is_over_.exchange(true)) return false;
  const std::scoped_lock lock(flights().mutex);
  flights().read.remove(used_->read, *this);
  flights().written.remove(used_->written, *this);
  return true;
}

void flight::land() {
  if (!release() || used_->read.checksum() == checksum_ || !is_new_finding("change", site_, {}))
    return;
  print_finding(severity::error,
                fmt::format("buffer changed: the send buffer of {} was modified while in flight",
                            site_text(site_)));
}

void keep_until_synchronised(std::uintptr_t window, int target, std::shared_ptr<flight> access) {
  const std::scoped_lock lock(flights().mutex);
  auto& kept = flights().accesses[window];
  if (std::has_single_bit(kept.size())) // Some have ended through their requests.
    std::erase_if(kept, [](const auto& each) { return each.second->is_over(); });
  if (kept.size() <= max_accesses_per_window) kept.emplace(target, std::move(access));
}

void land_accesses(std::uintptr_t window, std::optional<int> target) {
  std::vector<std::shared_ptr<flight>> due;
  {
    const std::scoped_lock lock(flights().mutex);
    auto& kept = flights().accesses[window];
    const auto [first, end] =
        target ? kept.equal_range(*target) : std::pair(kept.begin(), kept.end());
    for (auto each = first; each != end; ++each) due.push_back(each->second);
    kept.erase(first, end);
    if (kept.empty()) flights().accesses.erase(window);
  }
  for (const std::shared_ptr<flight>& each : due) each->land();
}

} // namespace herald::mpi::observers
