#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "memory/counters/counter_page.hpp"

namespace herald::actors {

/// Counts the data that callers copy to and from peers through shared memory, which no actor sees.
/// Any thread may call it.
class mapped_traffic {
public:
  /// One peer's numbers. They last as long as the runtime.
  class counts {
  public:
    counts() = default;
    counts(memory::counter cells, const std::atomic<bool>& has_one_caller)
        : cells_(cells), has_one_caller_(&has_one_caller) {}

    explicit operator bool() const { return has_one_caller_ != nullptr; }

    void count_sent(std::size_t bytes) const { count(cells_, bytes); }
    void count_received(std::size_t bytes) const { count(cells_[2], bytes); }

  private:
    void count(memory::counter pair, std::size_t bytes) const {
      if (has_one_caller_->load(std::memory_order_relaxed)) [[likely]] {
        pair[0].add();
        pair[1].add(bytes);
      } else {
        pair[0].add_shared();
        pair[1].add_shared(bytes);
      }
    }

    memory::counter cells_;
    const std::atomic<bool>* has_one_caller_ = nullptr;
  };

  mapped_traffic(memory::counter_page& page, const std::atomic<bool>& has_one_caller)
      : page_(page), shape_(page.add_shape("peer", columns)), has_one_caller_(has_one_caller) {}

  counts with(const std::string& peer_name) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<memory::counter_row>& row = rows_[peer_name];
    if (!row) row = page_.add_row(shape_, peer_name);
    return {(*row)[0], has_one_caller_};
  }

private:
  static constexpr std::array columns{
      memory::metric{"sent_mapped_messages",
                     "Puts, updates and collectives that went to it through shared memory."},
      memory::metric{"sent_mapped_bytes", "The size of what went to it through shared memory."},
      memory::metric{"received_mapped_messages", "Gets that read its memory through a mapping."},
      memory::metric{"received_mapped_bytes", "The size of the gets that read its memory."}};

  memory::counter_page& page_;
  const memory::row_shape shape_;
  const std::atomic<bool>& has_one_caller_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<memory::counter_row>> rows_;
};

} // namespace herald::actors
