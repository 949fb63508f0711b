#pragma once

#include <mutex>

#include "actors/client/region/part_table.hpp"
#include "actors/protocols/rma/origin_region.hpp"
#include "actors/protocols/rma/update.hpp"
#include "actors/runtime/core.hpp"
#include "memory/shared/shared_heap.hpp"

namespace herald::actors {

class segment_exchange;

/// What one rank brings to a region.
struct part_options {
  enum class source : std::uint8_t {
    allocated,  ///< Zeroed memory from the shared heap.
    registered, ///< The caller's own, at `data`.
    dynamic,    ///< Whatever is attached later.
  };

  source from;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  std::size_t alignment = 1; ///< A power of two. An allocated part starts on a page in any case.
  std::uint32_t locks = 0;
  std::uint64_t unit = 1; ///< What the face counts offsets in. The core only passes it round.
  arithmetic_finder find_arithmetic = nullptr;
  bool is_lock_free = false; ///< All of it is in `lock_free_ranges` from the start.
  int max_known_parts = 256; ///< In a larger region, a rank is told of those on its own host.
};

/// Memory that the ranks of a group read and update without its owners' help: a part on each.
///
/// An access goes directly where the origin can map the part, which it tries on first use. Any
/// other is left to an adapter or to the part's RMA target. Either way, one origin's accesses to
/// one part take effect in order. Any thread may call a region.
class region {
public:
  /// Makes this rank's part. The caller runs `introductions` as the next collective of `parent`,
  /// which is no intercommunicator, and then calls `open`.
  region(core& runtime, const communicator& parent, const part_options& own);
  region(const region&) = delete;
  region& operator=(const region&) = delete;

  /// Waits until this rank's accesses have left, and the RMA target has let go of its part. Unless
  /// a `fence` has come first, other ranks' accesses may yet come, and then fail.
  ~region();

  /// Ends all registrations of this rank's part, whose memory may go before the region does.
  void close_to_adapters() {
    remote_key_ = {};
    tenure_.reset();
  }

  schedule& introductions() { return introductions_; }

  /// Fails on all ranks if any had no memory. `name` is for those who watch.
  access_fault open(std::string_view name);

  /// The ranks, with a context of their own. Notices come on it as messages.
  const communicator& comm() const { return remote_.comm; }

  const part_table& parts() const { return parts_; }

  /// What `parts` gives may only bound a part's size. This asks its owner if it has to, and waits.
  /// If that fails, the bounds stand in.
  const part_description& exact_part(const char* call, int rank);

  std::uint64_t unit_of(const char* call, int rank) {
    return parts_.units_agree() ? parts_.all().most_unit.first : exact_part(call, rank).unit;
  }

  /// True for this rank, and for those whose memory it may be able to map.
  bool is_near(int rank) const {
    return rank == parent_.rank || (host_ != 0 && parts_[rank].host == host_);
  }

  /// Where a part lies in this process, if it can be mapped.
  std::optional<std::byte*> address_of(int rank);

  /// A few bytes of a part, for the caller to use at once.
  struct mapped_bytes {
    explicit operator bool() const { return data != nullptr; }

    std::byte* data = nullptr;
    control_block* control = nullptr;
    std::size_t offset = 0;
  };

  /// For a small access, describing it would take as long as doing it. So this says where it would
  /// go, if that is one block and there is nothing in the way. Otherwise it has to be described.
  mapped_bytes map_directly(verb what, int rank, const area& where) const {
    const view& to = views_[parts_.place_of(rank)];
    if (!to.is_known.load(std::memory_order_acquire) || where.shape != nullptr ||
        where.size > update_step_bytes || !where.lies_within(to.direct_bytes) || where.size == 0 ||
        !to.control->is_open.load(std::memory_order_relaxed))
      return {};
    to.count(what, where.size);
    return {to.data + where.offset, to.control, static_cast<std::size_t>(where.offset)};
  }

  /// Updates an element there. For an integer that is one atomic instruction, with no lock.
  void update(const mapped_bytes& at, const element_update& change) {
    if (!change.is_atomic_at(at.data)) return update_under_lock(at, change);
    if (!at.control->lock_free.contains(at.offset)) [[unlikely]]
      add_lock_free_range(at);
    memory::order_through_peers(at.control); // A peer may have added the range.
    change.apply_atomically(at.data);
  }

  /// Follows a write there, unless the face has no `await_writes`.
  void announce_write(int rank, const mapped_bytes& at, std::size_t bytes) {
    if (at.control->watch.is_armed()) [[unlikely]]
      wake_if_awaited(rank, *at.control, {static_cast<std::int64_t>(at.offset), bytes});
  }

  /// Does an access, or sets it off. An error that is not known at once comes from the next flush.
  /// For gets, updates, and puts with no notice.
  access_fault launch(const access& what);

  /// Does any access and returns its result, or sets it off. Only then does it touch `receipt`,
  /// which settles once the access is complete here, and `fault`, which then holds the result.
  /// The region must last until then.
  access_fault start(const access& what, operation& receipt, access_fault& fault);

  /// Does any access, and waits for it as for that receipt.
  [[gnu::noinline]] access_fault perform(const char* call, const access& what);

  /// Does a flush if it has nothing to wait for, and says whether it has.
  bool try_flush(verb how_far, int rank) {
    if (!is_flushed(rank) || has_failed(rank)) return false;
    keep_moving();
    if (how_far == verb::flush) memory::fence();
    return true;
  }

  // For a fence that counts the requests which get no answer.

  struct request_balance {
    std::uint64_t surplus; ///< Those that this rank has sent, less those that it has served.
    bool has_refused;      ///< It has refused one, since it was last asked.
  };

  /// True if this rank has sent some, and a flush would wait for nothing else.
  bool lacks_only_confirmation();
  request_balance balance_requests();

  /// Says that they have all been served, which takes the place of that flush.
  void confirm_requests();

  /// Sends a rank an empty message that follows this rank's accesses to its part, and returns true.
  /// Returns false where those are direct, so that an ordinary message would do.
  bool try_notifying(int rank, std::uint64_t tag);

  /// Starts a flush of every rank, and after it a collective of `comm`. `plan` has its own fault.
  void flush_then(schedule& plan, operation& receipt, access_fault& fault);

  /// Orders this thread's loads and stores with the accesses of others.
  void synchronise() {
    memory::fence();
    keep_moving();
  }

  /// A program may wait for others by reading memory in a loop, and they may need this rank's
  /// RMA target, or its processor.
  void keep_moving() {
    if (++calls_of_thread % calls_per_poll == 0) [[unlikely]]
      poll();
  }

  /// Waits until `done`, which other ranks bring about by writing to `where` in this rank's part.
  /// Once it has held, it must go on holding. Returns false if the runtime halted first.
  ///
  /// A writer's process must have called `enable_process_fence`, or else `expect_silent_writes`.
  /// With `has_own_writers`, other threads of this process may store there with no call.
  bool await_writes(const purpose& why, const area& where, condition done, bool has_own_writers);

  /// Says that this process may write to a part in ways that wake nobody.
  void expect_silent_writes(int rank);

  /// For a face that has locks of its own in the region.
  const held_locks& shown_locks() const { return remote_.shown_locks; }

  /// True if this rank's part is pinned for adapters.
  bool is_pinned() const { return remote_key_.place.has_keys(); }

  // For a dynamic part. These return false for an overlap, and for a block that is not attached.
  bool attach(const void* first, std::size_t bytes);
  bool detach(const char* call, const void* first);

private:
  class watching;

  /// A part as this process sees it. It never changes once `is_known`.
  struct view {
    void count(verb what, std::size_t bytes) const {
      what == verb::get ? traffic->count_received(bytes) : traffic->count_sent(bytes);
    }

    std::atomic<bool> is_known{false};
    bool is_direct = false;
    std::byte* data = nullptr;
    std::size_t direct_bytes = 0;
    mapped_traffic::counts* traffic = nullptr;        ///< Set if it is direct.
    control_block* control = nullptr;                 ///< It may be mapped though the data is not.
    const memory::shared_heap::span* pages = nullptr; ///< Of another rank's data.
  };

  const view& view_of(int rank) {
    const view& found = views_[parts_.place_of(rank)];
    if (!found.is_known.load(std::memory_order_acquire)) [[unlikely]]
      map_part(rank);
    return found;
  }

  // These return the result of what needs no RMA target.

  std::optional<outcome> settle(const access& what);
  std::optional<outcome> move_data(const access& what);
  std::optional<outcome> settle_lock(const access& what);
  static std::optional<outcome> obstacle_to_sending(const access& what);

  /// A failed rank's part stays mapped, but nobody should take an access to it for a success.
  bool has_failed(int rank) const {
    return (own_.peers->has_confirmed_failures() || own_.peers->failed().size() != 0) &&
           known_failure_of(rank) != nullptr;
  }

  /// A message may have told the program of a failure that is not confirmed yet.
  [[gnu::cold, gnu::noinline]] const peer_failure* known_failure_of(int rank) const {
    if (rank == every_rank) return nullptr;
    const peer_id peer = own_.members.peer(rank);
    return own_.peers->failed().contains(peer) ? own_.peers->failure_of(peer)
                                               : own_.failure_of(rank);
  }
  bool is_mapped_in_vain(int rank) { return has_failed(rank) && view_of(rank).is_direct; }

  access_fault fault_for(outcome result, int rank) const {
    return {result, rank, result == outcome::peer_failed ? known_failure_of(rank) : nullptr};
  }

  bool is_flushed(int rank) {
    return remote_.unsettled == 0 || (rank != every_rank && view_of(rank).is_direct);
  }

  [[gnu::noinline]] void poll() { runtime_.poll(); }

  std::unique_lock<update_lock> hold(update_lock& lock) {
    if (!lock.try_at_once(own_.rank)) [[unlikely]]
      wait_for(lock);
    return {lock, std::adopt_lock};
  }

  [[gnu::noinline]] void wait_for(update_lock& lock);
  [[gnu::noinline]] void update_under_lock(const mapped_bytes& at, const element_update& change);
  [[gnu::noinline]] void add_lock_free_range(const mapped_bytes& at);
  [[gnu::noinline]] void wake_if_awaited(int rank, control_block& control, const area& written);
  void wake(int rank);
  void make_own_part(const part_options& own);
  memory::remote_address open_to_adapters();
  void attach_heaps();
  [[gnu::noinline]] void map_part(int rank);
  bool try_put_at_once(const access& what);
  void do_directly(const access& what, const view& to);
  access_fault perform_remotely(const char* call, const access& what);
  void hand_over(const access& what, operation* receipt, access_fault* fault,
                 schedule* sequel = nullptr);
  void drain(const char* call);

  static constexpr unsigned calls_per_poll = 64;

  /// A count that threads shared would cost each of their accesses a cache miss.
  [[gnu::tls_model("initial-exec")]] static inline thread_local constinit unsigned calls_of_thread =
      0;

  core& runtime_;
  const communicator parent_;
  const std::uint64_t host_;
  schedule introductions_;
  const collective::subgroup known_ranks_;
  part_table parts_;
  std::vector<view> views_; ///< By their places in `parts_`.
  origin_region remote_;
  exposure own_;
  const std::function<void()> set_key_ = [this] { own_.key = parts_.all().context; };

  std::unique_ptr<segment_exchange> exchange_;                  ///< Until `open`.
  std::vector<std::shared_ptr<const memory::peer_heap>> heaps_; ///< Where others' parts lie.

  std::mutex watch_mutex_; ///< Guards the next two.
  std::size_t watchers_ = 0;
  std::uint64_t watch_tickets_ = 0;

  std::mutex mapping_;
  std::deque<memory::shared_heap::span> spans_; ///< The own part's, and then those of others.
  memory::registration_cache::stable_range tenure_;
  memory::remote_key remote_key_;
};

} // namespace herald::actors
