#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "memory/counters/counter_page.hpp"
#include "memory/os/thread_slot.hpp"

namespace herald::actors {

/// Counts the data that callers copy to and from peers through shared memory, which no actor sees.
/// Any thread may call it. Each has rows of its own, so counting takes no locked instruction.
class mapped_traffic {
public:
  /// One peer's numbers. They last as long as the runtime.
  class counts {
  public:
    counts(mapped_traffic& home, std::string name) : home_(home), name_(std::move(name)) {}

    void count_sent(std::size_t bytes) { count(0, bytes); }
    void count_received(std::size_t bytes) { count(2, bytes); }

  private:
    void count(std::size_t column, std::size_t bytes) {
      const unsigned slot = memory::own_slot;
      if (slot >= memory::thread_slots || own_cells_[slot] == nullptr) [[unlikely]]
        return count_with_new_row(column, bytes);
      const memory::counter pair(own_cells_[slot][column]);
      pair[0].add();
      pair[1].add(bytes);
    }

    /// The threads that have no slot share a row.
    [[gnu::noinline]] void count_with_new_row(std::size_t column, std::size_t bytes) {
      const unsigned slot = memory::thread_slot();
      memory::cell* cells = slot == memory::thread_slots ? shared_cells_.load() : own_cells_[slot];
      if (cells == nullptr) {
        cells = home_.add_row(name_, slot);
        slot == memory::thread_slots ? shared_cells_ = cells : own_cells_[slot] = cells;
      }
      memory::counter(cells[column]).add_shared();
      memory::counter(cells[column + 1]).add_shared(bytes);
    }

    std::array<memory::cell*, memory::thread_slots> own_cells_{}; ///< Each is its slot holder's.
    std::atomic<memory::cell*> shared_cells_{nullptr};
    mapped_traffic& home_;
    const std::string name_;
  };

  explicit mapped_traffic(memory::counter_page& page)
      : page_(page), shape_(page.add_shape("peer", columns)) {}

  counts& with(const std::string& peer_name) {
    const std::scoped_lock lock(mutex_);
    return peers_.try_emplace(peer_name, *this, peer_name).first->second;
  }

private:
  static constexpr std::array columns{
      memory::metric{"sent_mapped_messages",
                     "Puts, updates and collectives that went to it through shared memory."},
      memory::metric{"sent_mapped_bytes", "The size of what went to it through shared memory."},
      memory::metric{"received_mapped_messages", "Gets that read its memory through a mapping."},
      memory::metric{"received_mapped_bytes", "The size of the gets that read its memory."}};

  memory::cell* add_row(const std::string& name, unsigned slot) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(last_slot_, slot) != slot) page_.change_writer();
    return &(*rows_.emplace_back(page_.add_row(shape_, name)))[0].shared();
  }

  memory::counter_page& page_;
  const memory::row_shape shape_;
  std::mutex mutex_;
  std::map<std::string, counts> peers_;
  std::vector<std::unique_ptr<memory::counter_row>> rows_;
  unsigned last_slot_ = memory::no_slot_yet;
};

} // namespace herald::actors
