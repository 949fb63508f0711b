#include "memory/shared/program_data.hpp"

#include <link.h>
#include <sched.h>

#include <atomic>
#include <csignal>
#include <optional>
#include <system_error>

#include "memory/cpu/processor.hpp"
#include "memory/fork/fork_copy.hpp"
#include "memory/os/fork_lock.hpp"
#include "memory/os/signals_blocked.hpp"
#include "memory/os/touched_pages.hpp"

namespace herald::memory {
namespace {

/// Holds up the other threads' writes while the variables move. It takes the write permission from
/// their pages, and a thread that faults there waits and tries again.
///
/// A fault may reach its handler long after it has happened. So the handler stays, until the first
/// fault that is not its own.
class write_barrier {
public:
  explicit write_barrier(const program_data& data) {
    low = data.writable.front().pages.data();
    high = std::to_address(data.writable.back().pages.end());
    is_closed = true;
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    ::sigaction(SIGSEGV, &action, &displaced_action);
  }
  write_barrier(const write_barrier&) = delete;
  write_barrier& operator=(const write_barrier&) = delete;
  ~write_barrier() { is_closed = false; }

private:
  static void on_fault(int number, siginfo_t* details, void* /*context*/) {
    const bool is_barred = details->si_code == SEGV_ACCERR && details->si_addr >= low &&
                           details->si_addr < high && !std::exchange(has_waited, true);
    if (is_barred) {
      while (is_closed) ::sched_yield();
      return;
    }
    ::sigaction(number, &displaced_action, nullptr);
    if (details->si_code <= 0) ::raise(number); // A real fault comes again by itself.
  }

  static inline const void* low = nullptr;
  static inline const void* high = nullptr;
  static inline std::atomic<bool> is_closed{false};
  static inline struct sigaction displaced_action{};
  [[gnu::tls_model("initial-exec")]] static inline thread_local constinit bool has_waited = false;
};

/// It calls no `memcpy`, for which a sanitizer would report the gaps between variables.
__attribute__((no_sanitize("address", "thread"))) void copy_all_but_zeros(std::byte* to,
                                                                          const std::byte* from,
                                                                          std::size_t bytes) {
  const auto* const words = reinterpret_cast<const volatile std::uint64_t*>(from);
  for (std::size_t i = 0; i < bytes / sizeof *words; ++i) {
    if (const std::uint64_t word = words[i]) reinterpret_cast<std::uint64_t*>(to)[i] = word;
  }
}

[[noreturn]] void fail_to_share() {
  throw std::system_error(errno, std::generic_category(), "cannot share the program's variables");
}

void move_into(const descriptor& file, std::uint64_t offset, const program_data::segment& moved,
               bool bars_writes) {
  const auto [pages, initialised] = moved;
  mapping copy(file, offset, pages.size(), PROT_READ | PROT_WRITE);
  if (!copy || (bars_writes && ::mprotect(pages.data(), pages.size(), PROT_READ) != 0))
    fail_to_share();
  copy_all_but_zeros(copy.data(), pages.data(), initialised);
  for_each_touched_page(pages.subspan(initialised), [&](std::size_t at) {
    copy_all_but_zeros(copy.data() + moved.initialised_bytes + at,
                       &moved.pages[moved.initialised_bytes + at], page_bytes());
    return true;
  });
  mapping in_place(::mremap(copy.data(), pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                            pages.data()),
                   pages.size());
  if (!in_place) {
    ::mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE);
    fail_to_share();
  }
  copy.release();
  new fork_copy(in_place, file, offset); // It enters itself in a list, and is needed for good.
  in_place.release();
}

/// The loader makes the start of a writable segment read-only once it has relocated it.
program_data data_in(const dl_phdr_info& program) {
  const std::span headers(program.dlpi_phdr, program.dlpi_phnum);
  const std::size_t page = page_bytes();
  const auto address = [&](std::uintptr_t linked) {
    return reinterpret_cast<std::byte*>(program.dlpi_addr + linked);
  };
  std::uintptr_t protected_end = 0;
  for (const auto& each : headers) {
    if (each.p_type == PT_GNU_RELRO) protected_end = each.p_vaddr + each.p_memsz;
  }
  program_data found;
  found.load_bias = program.dlpi_addr;
  for (const auto& each : headers) {
    if (each.p_type != PT_LOAD) continue;
    const std::uintptr_t start = std::max<std::uintptr_t>(each.p_vaddr, protected_end);
    const std::uintptr_t end = each.p_vaddr + each.p_memsz;
    if ((each.p_flags & PF_W) == 0) {
      found.constant.emplace_back(address(each.p_vaddr), each.p_memsz);
    } else if (start < end) {
      const std::uintptr_t first = start - start % page;
      const std::uintptr_t zeros = std::max(first, round_up(each.p_vaddr + each.p_filesz, page));
      found.writable.push_back({{address(first), round_up(end, page) - first}, zeros - first});
    }
  }
  return found;
}

} // namespace

program_data program_data::find() {
  dl_phdr_info program{};
  ::dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* result) {
        *static_cast<dl_phdr_info*>(result) = *first;
        return 1;
      },
      &program);
  return data_in(program);
}

void program_data::share(const descriptor& file, std::uint64_t offset,
                         bool has_other_threads) const {
  if (writable.empty()) return;
  const fork_lock lock(fork_lock::over::memory);
  const signals_blocked blocked; // A handler on this thread could write to a variable too.
  std::optional<write_barrier> barrier;
  if (has_other_threads) barrier.emplace(*this);
  for (const segment& each : writable)
    move_into(file, std::exchange(offset, offset + each.pages.size()), each, has_other_threads);
}

} // namespace herald::memory
