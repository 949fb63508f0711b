// The queue lock of Mellor-Crummey and Scott. Each PE waits on its own memory, in order of arrival.

#include "api/shmem/atomics.hpp"
#include "api/shmem/waits.hpp"

namespace herald::shmem {
namespace {

/// What a lock's `long` holds at each PE. A PE is named by its number plus one, so a lock that
/// nobody holds or wants is all zeros.
struct lock_words {
  static constexpr std::uint32_t granted = 1U << 31;

  std::uint32_t last; ///< The end of the queue. Only the lock's home uses it.
  std::uint32_t own;  ///< Whether this PE has been `granted` the lock, and who comes after it.
};
static_assert(sizeof(lock_words) <= sizeof(long));

class queue_lock final : public actors::variable_wait {
public:
  /// An array of locks has its homes spread over the PEs.
  queue_lock(long* lock, caller it)
      : pe_(this_pe()),
        words_(reinterpret_cast<lock_words*>(lock)),
        where_(pe_.memory.area_of(lock, sizeof *lock, "lock")),
        home_(static_cast<int>(index() % static_cast<std::size_t>(pe_.size))),
        self_(static_cast<std::uint32_t>(pe_.rank) + 1),
        it_(it) {}

  void take() {
    if (own() != 0) fail("this PE holds the lock already, or the lock did not start as 0");
    std::uint32_t before = 0;
    update(words_->last, home_,
           {.operation = HERALD_SHMEM_SWAP, .bytes = 4, .value = &self_, .old = &before});
    if (before != 0) {
      tell(before, self_);
      wait_for(lock_words::granted);
    }
    note_taken();
  }

  bool try_take() {
    if (own() != 0 || replace_last(0, self_) != 0) return false;
    note_taken();
    return true;
  }

  void give_back() {
    if ((own() & lock_words::granted) == 0) fail("this PE does not hold the lock");
    quiet(it_);
    pe_.memory.region().shown_locks().remove(claim());
    if (own() == lock_words::granted && replace_last(self_, 0) != self_)
      wait_for(~lock_words::granted);
    const std::uint32_t next = std::atomic_ref(words_->own).exchange(0) & ~lock_words::granted;
    if (next != 0) tell(next, lock_words::granted);
  }

  actors::pending_entry describe(actors::awaited_variable& variable) const override {
    using entry = actors::pending_entry;
    pe_.memory.describe(words_, variable);
    return {entry::role::lock,
            entry::state::unmatched,
            claim().peer,
            pe_.memory.region().comm().context,
            claim().encode(),
            0,
            0,
            0};
  }

private:
  std::size_t index() const { return static_cast<std::size_t>(where_.offset) / sizeof(long); }
  std::uint32_t own() const { return load_awaited(words_->own); }

  actors::lock_claim claim() const {
    return {static_cast<std::uint32_t>(home_), static_cast<std::uint32_t>(index() % (1U << 31)),
            false};
  }

  void update(std::uint32_t& word, int pe, const atomic_call& call) const {
    do_atomic(&word, "lock", pe, call, it_);
  }

  std::uint32_t replace_last(std::uint32_t expected, std::uint32_t value) const {
    std::uint32_t before = 0;
    update(words_->last, home_, {HERALD_SHMEM_SWAP, sizeof value, &value, &expected, &before});
    return before;
  }

  /// Sets bits in the word of a neighbour in the queue.
  void tell(std::uint32_t neighbour, std::uint32_t bits) const {
    if (neighbour > static_cast<std::uint32_t>(pe_.size)) fail("the lock did not start as 0");
    update(words_->own, static_cast<int>(neighbour - 1), {HERALD_SHMEM_OR, sizeof bits, &bits});
    pe_.runtime.flush();
  }

  void wait_for(std::uint32_t bits) const {
    await_writes(*this, where_, [&] { return (own() & bits) != 0; }, it_);
  }

  void note_taken() const {
    std::atomic_ref(words_->own) |= lock_words::granted;
    pe_.memory.region().shown_locks().add(claim());
  }

  pe_state& pe_;
  lock_words* const words_;
  const actors::area where_;
  const int home_;
  const std::uint32_t self_;
  const caller it_;
};

} // namespace

extern "C" {

void herald_shmem_set_lock(long* lock, caller it) {
  boundary(it, [&] { queue_lock(lock, it).take(); });
}

int herald_shmem_test_lock(long* lock, caller it) {
  return boundary(it, [&] { return queue_lock(lock, it).try_take() ? 0 : 1; });
}

void herald_shmem_clear_lock(long* lock, caller it) {
  boundary(it, [&] { queue_lock(lock, it).give_back(); });
}
}

} // namespace herald::shmem
