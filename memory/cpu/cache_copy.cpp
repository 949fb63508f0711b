#include "memory/cpu/cache_copy.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <limits>

#include "memory/cpu/processor.hpp"

namespace herald::memory {
namespace {

/// Below this size the fence after uncached stores costs more than they can save.
constexpr std::size_t min_choice_bytes = 2048;

/// The first copies of each period are trials. The best of three survives an interrupt. The
/// period is prime, so that trials do not always fall on the cold start of a message.
constexpr unsigned period_copies = 2039;
constexpr unsigned trial_copies = 6;

/// The reader also pays for a trip through memory, so the writer must win clearly.
constexpr double needed_gain = 1.3;

void copy_as(bool past_cache, std::byte* to, const std::byte* from, std::size_t bytes) {
  if (past_cache) return copy_past_cache(to, from, bytes);
  copy_through_cache(to, from, bytes);
}

/// How best to copy some KiB. From about that size glibc uses the string instruction, `rep movsb`,
/// though which releases do so on which of AMD's processors varies.
enum class copy_style : std::uint8_t {
  library,
  vectors, ///< Up to Zen 4, that instruction is many times slower between unlike alignments.
  string,  ///< From Zen 5 on it is the fastest, since it takes no line that it will overwrite.
};

copy_style find_copy_style() {
#if defined(__x86_64__)
  constexpr unsigned zen_5_family = 0x1a;
  __builtin_cpu_init();
  std::array<unsigned, 4> words{};
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx2") &&
      __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]) != 0) {
    const unsigned family = (words[0] >> 8 & 0xf) + (words[0] >> 20 & 0xff);
    return family >= zen_5_family ? copy_style::string : copy_style::vectors;
  }
#endif
  return copy_style::library;
}

const copy_style best_style = find_copy_style();

#if defined(__x86_64__)
void copy_by_string(std::byte* to, const std::byte* from, std::size_t bytes) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

[[gnu::target("avx2")]] __m256i load(const std::byte* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

template <bool past_cache>
[[gnu::target("avx2")]] void store(std::byte* to, __m256i value) {
  auto* out = reinterpret_cast<__m256i*>(to);
  past_cache ? _mm256_stream_si256(out, value) : _mm256_store_si256(out, value);
}

/// The processor fetches ahead for each stream, and stops at each page. With two streams it keeps
/// a tenth more lines under way. `bytes` is at least one line.
///
/// A load waits for any recent store to the same place in another page. So the loads come first,
/// and the copy runs in the direction in which they move away from the stores.
template <bool past_cache>
[[gnu::target("avx2")]] void copy_by_halves(std::byte* to, const std::byte* from,
                                            std::size_t bytes) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t vector = sizeof(__m256i);
  const std::size_t lead =
      (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from)) % page;
  const bool backwards = lead != 0 && lead < page / 2;
  const auto start = static_cast<std::size_t>(align_up(to, line_bytes) - to);
  const std::size_t half = (bytes - start) / (2 * line_bytes) * line_bytes;
  const std::size_t end = start + 2 * half;
  std::memcpy(to, from, start);
  std::memcpy(to + end, from + end, bytes - end);

  const std::size_t step = backwards ? -line_bytes : line_bytes;
  std::size_t at = backwards ? start + half - line_bytes : start;
  for (std::size_t left = half; left != 0; left -= line_bytes, at += step) {
    const __m256i a = load(from + at);
    const __m256i b = load(from + at + vector);
    const __m256i c = load(from + at + half);
    const __m256i d = load(from + at + half + vector);
    store<past_cache>(to + at, a);
    store<past_cache>(to + at + vector, b);
    store<past_cache>(to + at + half, c);
    store<past_cache>(to + at + half + vector, d);
  }
}

void stream_by_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t read_ahead_bytes = 768;
  std::size_t done = std::min(bytes, static_cast<std::size_t>(align_up(to, line_bytes) - to));
  std::memcpy(to, from, done);
  for (; bytes - done >= line_bytes; done += line_bytes) {
    const auto* in = reinterpret_cast<const __m128i*>(from + done);
    auto* out = reinterpret_cast<__m128i*>(to + done);
    if (bytes - done > read_ahead_bytes) __builtin_prefetch(from + done + read_ahead_bytes);
    for (int i = 0; i < 4; ++i) _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
  }
  std::memcpy(to + done, from + done, bytes - done);
}
#endif

} // namespace

void copy_through_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
#if defined(__x86_64__)
  if (bytes >= min_choice_bytes && best_style != copy_style::library) {
    if (best_style == copy_style::string) return copy_by_string(to, from, bytes);
    return copy_by_halves<false>(to, from, bytes);
  }
#endif
  std::memcpy(to, from, bytes);
}

void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
#if defined(__x86_64__)
  if (bytes >= min_choice_bytes && best_style == copy_style::vectors) {
    copy_by_halves<true>(to, from, bytes);
  } else {
    stream_by_lines(to, from, bytes);
  }
  _mm_sfence();
#else
  std::memcpy(to, from, bytes);
#endif
}

void handoff_copier::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes < min_choice_bytes) return copy_as(false, to, from, bytes);
  const unsigned number = copies_++ % period_copies;
  if (number < trial_copies) return trial(to, from, bytes, number);
  copy_as(past_cache_, to, from, bytes);
}

bool handoff_copier::gains_from_owned_lines(std::size_t bytes) const {
  if (bytes < min_choice_bytes) return true;
  return best_style != copy_style::string && !past_cache_ &&
         copies_ % period_copies >= trial_copies;
}

bool handoff_copier::favours_long_copies() {
  return best_style == copy_style::string;
}

void handoff_copier::trial(std::byte* to, const std::byte* from, std::size_t bytes,
                           unsigned number) {
  if (number == 0) best_ns_per_byte_.fill(std::numeric_limits<double>::max());
  const bool past_cache = number >= trial_copies / 2;
  const auto start = std::chrono::steady_clock::now();
  copy_as(past_cache, to, from, bytes);
  fence(); // Count the stores still on their way.
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  double& best = best_ns_per_byte_[past_cache ? 1 : 0];
  best = std::min(best, took.count() / static_cast<double>(bytes));
  if (number + 1 == trial_copies) {
    past_cache_ = best_ns_per_byte_[0] > needed_gain * best_ns_per_byte_[1];
  }
}

} // namespace herald::memory
