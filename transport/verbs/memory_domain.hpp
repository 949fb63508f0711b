#pragma once

#include <atomic>
#include <deque>

#include "memory/fork/fork_sentinel.hpp"
#include "transport/verbs/counters.hpp"
#include "transport/verbs/library.hpp"
#include "transport/verbs/memory_windows.hpp"
#include "transport/verbs/options.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// How much memory this process may pin.
std::size_t lockable_bytes();

/// The rails' protection domains, and the users' memory that is registered in them. It lasts as
/// long as any of that does. Once it is open, any thread may call it.
///
/// A key that peers get covers the bytes of one operation or region, and ends with it.
/// Registrations of stable memory are kept, but peers reach those only through a memory window.
class memory_domain final : public memory::registrar,
                            public std::enable_shared_from_this<memory_domain> {
public:
  using registration = std::shared_ptr<const ibv_mr>;

  /// `budget_bytes` is the most that may be registered at a time.
  memory_domain(std::vector<port> rails, std::size_t budget_bytes);
  memory_domain(const memory_domain&) = delete;
  memory_domain& operator=(const memory_domain&) = delete;
  ~memory_domain() = default;

  void open(const counters& meters, memory::registration_cache& cache, const options& settings);

  /// Drops what is kept.
  void close();

  unsigned size() const { return static_cast<unsigned>(rails_.size()); }
  const port& port_of(unsigned rail) const { return rails_[rail]; }
  ibv_pd* domain_of(unsigned rail) const { return domains_[rail].get(); }
  std::size_t budget_bytes() const { return budget_bytes_; }

  memory::remote_key expose(std::span<std::byte> bytes, memory::remote_access rights) override;
  bool pays_to_expose(std::span<std::byte> message) const override;
  bool is_slow_to_expose(std::span<std::byte> message) const override;
  memory::remote_key expose_message(std::span<std::byte> message) override;

  bool is_up(unsigned rail) const { return (down_rails_ >> rail & 1) == 0; }
  void set_up(unsigned rail, bool up) {
    up ? down_rails_ &= ~(1U << rail) : down_rails_ |= 1U << rail;
  }

  /// Returns null if the bytes cannot be pinned. `access` is a mask of `ibv_access_flags`.
  registration pin(unsigned rail, std::span<std::byte> bytes, unsigned access);

  /// A registration around `address` for this side's requests, that need not be made for them.
  registration find_kept(unsigned rail, const std::byte* address);

private:
  bool fits_window(std::span<std::byte> message) const;
  unsigned rails_for(std::size_t message_bytes) const;
  std::shared_ptr<const std::uint32_t> open_window(unsigned rail, std::span<std::byte> message);
  registration keep(unsigned rail, std::span<const std::byte> bytes);
  ibv_mr* try_to_pin(unsigned rail, std::span<std::byte> bytes, unsigned access);
  void unpin(ibv_mr* region);

  const std::vector<port> rails_;
  std::vector<owned<ibv_pd>> domains_;
  std::deque<memory_windows> windows_;
  std::vector<registration> whole_memory_; ///< Null for a rail that does not page on demand.
  const std::size_t budget_bytes_;
  std::atomic<std::size_t> pinned_bytes_{0};
  std::atomic<unsigned> down_rails_{0};
  std::optional<counters> meters_;
  memory::registration_cache* cache_ = nullptr;
  bool answers_while_away_ = false;
  memory::fork_sentinel origin_;
};

} // namespace herald::transport::verbs
