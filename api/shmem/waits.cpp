// Waiting for variables, and testing them.

#include "api/shmem/waits.hpp"

#include <random>
#include <ranges>

namespace herald::shmem {
namespace {

constexpr std::size_t no_index = SIZE_MAX;

/// The arguments that all waits and tests have.
struct wait_arguments {
  const void* ivars;
  std::size_t nelems;
  const int* status;
  int cmp;
  const void* values;
  std::size_t step;
};

/// Where a search for any variable starts, so that a series of calls gives each that is ready.
std::size_t random_index_below(std::size_t count) {
  static thread_local std::minstd_rand numbers; // NOLINT(cert-msc32-c, cert-msc51-cpp)
  return numbers() % count;
}

template <class T>
class wait_set final : public actors::variable_wait {
public:
  wait_set(const wait_arguments& given, caller it)
      : given_(given), ivars_(static_cast<const T*>(given.ivars)), it_(it) {
    const symmetric_memory& memory = this_pe().memory;
    if (given.cmp < SHMEM_CMP_EQ || given.cmp > SHMEM_CMP_LE)
      fail("cmp is {}, which is no SHMEM_CMP_ constant", given.cmp);
    if (given.nelems == 0) return;
    std::int64_t bytes = 0;
    if (__builtin_mul_overflow(given.nelems, sizeof(T), &bytes)) bytes = INT64_MAX;
    offset_ = memory.area_of(ivars_, static_cast<std::size_t>(bytes), "the variable").offset;
    if (reinterpret_cast<std::uintptr_t>(ivars_) % sizeof(T) != 0)
      fail("the variable ({}) is not aligned to {} bytes", given.ivars, sizeof(T));
    required(static_cast<const T*>(given.values), "cmp_values");
  }

  bool all() {
    for (std::size_t index = 0; index < given_.nelems; ++index) {
      if (is_included(index) && !holds(index) && await(index, 1, 0) == no_index) return false;
    }
    return true;
  }

  std::size_t any() {
    const auto indices = std::views::iota(std::size_t{0}, given_.nelems);
    if (std::ranges::none_of(indices, [&](std::size_t index) { return is_included(index); }))
      return no_index;
    const std::size_t start = random_index_below(given_.nelems);
    const std::size_t ready = find(0, given_.nelems, start);
    return ready != no_index ? ready : await(0, given_.nelems, start);
  }

  std::size_t some(std::size_t* indices) {
    const std::size_t first = any();
    if (first == no_index) return 0;
    std::size_t count = 0;
    for (std::size_t index = 0; index < given_.nelems; ++index) {
      if (index == first || (is_included(index) && holds(index)))
        (&required(indices, "indices"))[count++] = index;
    }
    return count;
  }

  /// The value that was compared last.
  T seen() const { return seen_; }

  actors::pending_entry describe(actors::awaited_variable& variable) const override {
    constexpr std::array signs{"==", "!=", ">", ">=", "<", "<="};
    const char* const sign = signs[static_cast<std::size_t>(given_.cmp - SHMEM_CMP_EQ)];
    auto& text = variable.wish;
    if (count_ == 1) {
      fmt::format_to_n(text.data(), text.size(), "to be {} {}, but it is {}", sign,
                       value_for(first_), load_awaited(ivars_[first_]));
    } else if (given_.step == 0) {
      fmt::format_to_n(text.data(), text.size(), "or one of the {} after it to be {} {}",
                       count_ - 1, sign, value_for(0));
    } else {
      fmt::format_to_n(text.data(), text.size(), "or one of the {} after it to be {} its value",
                       count_ - 1, sign);
    }
    running_pe->memory.describe(ivars_ + first_, variable);
    using entry = actors::pending_entry;
    return {entry::role::write,
            entry::state::unmatched,
            entry::any_peer,
            running_pe->memory.region().comm().context,
            0,
            0,
            0,
            0};
  }

private:
  bool is_included(std::size_t index) const {
    return given_.status == nullptr || given_.status[index] == 0;
  }
  T value_for(std::size_t index) const {
    return static_cast<const T*>(given_.values)[index * given_.step];
  }

  bool holds(std::size_t index) {
    const T value = value_for(index);
    seen_ = load_awaited(ivars_[index]);
    switch (given_.cmp) {
      case SHMEM_CMP_EQ: return seen_ == value;
      case SHMEM_CMP_NE: return seen_ != value;
      case SHMEM_CMP_GT: return seen_ > value;
      case SHMEM_CMP_GE: return seen_ >= value;
      case SHMEM_CMP_LT: return seen_ < value;
      default: return seen_ <= value;
    }
  }

  /// Among `count` variables from `first` on, beginning `start` into those.
  std::size_t find(std::size_t first, std::size_t count, std::size_t start) {
    for (std::size_t left = count, at = start; left != 0;
         --left, at = at + 1 < count ? at + 1 : 0) {
      if (is_included(first + at) && holds(first + at)) return first + at;
    }
    return no_index;
  }

  /// A test makes one step of progress in place of the wait.
  std::size_t await(std::size_t first, std::size_t count, std::size_t start) {
    first_ = first;
    count_ = count;
    if (it_->is_nonblocking) {
      actors::core& runtime = running_pe->runtime;
      runtime.poll({it_->name, *this});
      const std::size_t ready = find(first, count, start);
      if (ready == no_index && runtime.failed().size() != 0) fail(runtime.failed()[0]);
      return ready;
    }
    std::size_t ready = no_index;
    const auto done = [&] {
      return ready != no_index || (ready = find(first, count, start)) != no_index;
    };
    await_writes(*this, {offset_ + static_cast<std::int64_t>(first * sizeof(T)), count * sizeof(T)},
                 done, it_);
    return ready;
  }

  const wait_arguments& given_;
  const T* const ivars_;
  const caller it_;
  std::int64_t offset_ = 0;
  std::size_t first_ = 0; ///< With `count_`, those that it waits for now.
  std::size_t count_ = 0;
  T seen_{};
};

template <class Use>
auto with_set(const wait_arguments& given, caller it, Use use) {
  const auto of_size = [&]<class Signed>(Signed /*any*/) {
    return it->kind == HERALD_SHMEM_SIGNED ? use(wait_set<Signed>(given, it))
                                           : use(wait_set<std::make_unsigned_t<Signed>>(given, it));
  };
  return boundary(it, [&] {
    return it->bytes == 8   ? of_size(std::int64_t{})
           : it->bytes == 4 ? of_size(std::int32_t{})
                            : of_size(std::int16_t{});
  });
}

} // namespace

extern "C" {

int herald_shmem_all(const void* ivars, size_t nelems, const int* status, int cmp,
                     const void* values, size_t step, caller it) {
  return with_set({ivars, nelems, status, cmp, values, step}, it,
                  [](auto&& set) { return set.all() ? 1 : 0; });
}

size_t herald_shmem_any(const void* ivars, size_t nelems, const int* status, int cmp,
                        const void* values, size_t step, caller it) {
  return with_set({ivars, nelems, status, cmp, values, step}, it,
                  [](auto&& set) { return set.any(); });
}

size_t herald_shmem_some(const void* ivars, size_t nelems, size_t* indices, const int* status,
                         int cmp, const void* values, size_t step, caller it) {
  return with_set({ivars, nelems, status, cmp, values, step}, it,
                  [&](auto&& set) { return set.some(indices); });
}

uint64_t herald_shmem_signal_fetch(const uint64_t* sig_addr, caller it) {
  return boundary(it, [&] {
    symmetric_memory& memory = this_pe().memory;
    memory.area_of(sig_addr, sizeof *sig_addr, "sig_addr");
    memory.region().keep_moving();
    return load_awaited(*sig_addr);
  });
}

uint64_t herald_shmem_signal_wait(const uint64_t* sig_addr, int cmp, uint64_t value, caller it) {
  return boundary(it, [&] {
    const wait_arguments given{sig_addr, 1, nullptr, cmp, &value, 0};
    wait_set<uint64_t> set(given, it);
    set.all();
    return set.seen();
  });
}
}

} // namespace herald::shmem
