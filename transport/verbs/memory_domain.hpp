#pragma once

#include <atomic>

#include "memory/fork/fork_sentinel.hpp"
#include "transport/verbs/counters.hpp"
#include "transport/verbs/library.hpp"
#include "transport/verbs/options.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// How much memory this process may pin.
std::size_t lockable_bytes();

/// The rails' protection domains, and the users' memory that is registered in them. It lasts as
/// long as any of that does. Once it is open, any thread may call it.
///
/// A registration that peers can write through covers the bytes of one operation or region, and is
/// never kept. Others are, if their memory is stable.
class memory_domain final : public memory::registrar,
                            public std::enable_shared_from_this<memory_domain> {
public:
  using registration = std::shared_ptr<const ibv_mr>;

  /// `budget_bytes` is the most that may be registered at a time.
  memory_domain(std::vector<port> rails, std::size_t budget_bytes);
  memory_domain(const memory_domain&) = delete;
  memory_domain& operator=(const memory_domain&) = delete;
  ~memory_domain() = default;

  void open(const counters& meters, memory::registration_cache& cache, std::size_t cache_bytes);

  /// Drops what is kept.
  void close();

  unsigned size() const { return static_cast<unsigned>(rails_.size()); }
  const port& port_of(unsigned rail) const { return rails_[rail]; }
  ibv_pd* domain_of(unsigned rail) const { return domains_[rail].get(); }
  std::size_t budget_bytes() const { return budget_bytes_; }

  memory::remote_key expose(std::span<std::byte> bytes, memory::remote_access rights) override;
  bool pays_to_expose(std::span<std::byte> message) const override;
  memory::remote_key expose_message(std::span<std::byte> message) override;

  bool is_up(unsigned rail) const { return (down_rails_ >> rail & 1) == 0; }
  void set_up(unsigned rail, bool up) {
    up ? down_rails_ &= ~(1U << rail) : down_rails_ |= 1U << rail;
  }

  /// Returns null if the bytes cannot be pinned. `access` is a mask of `ibv_access_flags`.
  registration pin(unsigned rail, std::span<std::byte> bytes, unsigned access);

  /// A registration around `address` for this side's requests, if the cache may keep one.
  registration find_kept(unsigned rail, const std::byte* address);

private:
  unsigned rails_for(std::size_t message_bytes) const;
  registration keep(unsigned rail, std::span<const std::byte> bytes, bool is_for_peers);
  ibv_mr* try_to_pin(unsigned rail, std::span<std::byte> bytes, unsigned access);
  void unpin(ibv_mr* region);

  const std::vector<port> rails_;
  std::vector<owned<ibv_pd>> domains_;
  const std::size_t budget_bytes_;
  std::atomic<std::size_t> pinned_bytes_{0};
  std::atomic<unsigned> down_rails_{0};
  std::optional<counters> meters_;
  memory::registration_cache* cache_ = nullptr;
  memory::fork_sentinel origin_;
};

} // namespace herald::transport::verbs
