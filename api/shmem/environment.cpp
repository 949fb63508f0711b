#include "api/shmem/environment.hpp"

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "api/shmem/failure.hpp"
#include "memory/encoding/text.hpp"

namespace herald::shmem {
namespace {

/// Half of what a process can address.
constexpr double max_heap_bytes = 0x1p46;

/// Each has an older name too.
const char* value_of(const std::string& ending) {
  const char* value = std::getenv(("SHMEM_" + ending).c_str());
  return value != nullptr ? value : std::getenv(("SMA_" + ending).c_str());
}

/// The specification has whatever follows a multiplier ignored.
std::size_t size_in(std::string_view text) {
  constexpr std::string_view multipliers = "kKmMgGtT";
  double number = -1;
  const char* const rest = std::from_chars(text.begin(), text.end(), number).ptr;
  const std::size_t multiplier = rest != text.end() ? multipliers.find(*rest) : 0;
  if (!(number >= 0) || multiplier == std::string_view::npos) {
    fail("SHMEM_SYMMETRIC_SIZE is \"{}\", but must be a number with an optional K, M, G or T",
         memory::printable(text));
  }
  if (rest != text.end()) number = std::ldexp(number, 10 * static_cast<int>(multiplier / 2 + 1));
  if (number > max_heap_bytes)
    fail("SHMEM_SYMMETRIC_SIZE is \"{}\", but can be at most 64T", memory::printable(text));
  return static_cast<std::size_t>(std::ceil(number));
}

} // namespace

environment environment::read() {
  environment found;
  if (const char* size = value_of("SYMMETRIC_SIZE")) found.heap_bytes = size_in(size);
  found.shows_version = value_of("VERSION") != nullptr;
  found.shows_help = value_of("INFO") != nullptr;
  found.debugs = value_of("DEBUG") != nullptr;
  return found;
}

void environment::introduce() const {
  if (shows_version || shows_help)
    fmt::print("Herald {}, OpenSHMEM {}.{}\n", HERALD_VERSION, SHMEM_MAJOR_VERSION,
               SHMEM_MINOR_VERSION);
  if (!shows_help) return;
  fmt::print(
      "SHMEM_VERSION         If set, prints the version at the start.\n"
      "SHMEM_INFO            If set, prints this text.\n"
      "SHMEM_SYMMETRIC_SIZE  Each PE's symmetric heap, such as 1.5G. It is now {} bytes.\n"
      "SHMEM_DEBUG           If set, each PE prints where its symmetric memory lies.\n"
      "`herald info` lists Herald's own settings.\n",
      heap_bytes);
}

} // namespace herald::shmem
