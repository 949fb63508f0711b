// Has a rank's standard output show each line as it is printed.

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "transport/bootstrap/environment.hpp"

namespace herald {
namespace {

/// glibc sets this flag on a stream that is unbuffered, or has a buffer of the program's.
constexpr int has_own_buffer = 0x1;

/// A launcher reads a rank's output through a pipe, for which the C library would hold lines back
/// until 4 KiB have gathered, and lose them in a crash. A file is left as it is.
///
/// This runs when the library is loaded. So it covers what is printed before `MPI_Init`, and a
/// program that calls `setvbuf` has the last word.
[[gnu::constructor]] void buffer_standard_output_by_line() {
  if (!transport::is_set("PMI_FD") && !transport::is_set("PMIX_RANK")) return;
  struct stat facts{};
  if (::fstat(STDOUT_FILENO, &facts) != 0 || (!S_ISFIFO(facts.st_mode) && !S_ISSOCK(facts.st_mode)))
    return;
  if ((stdout->_flags & has_own_buffer) != 0) return;
  std::fflush(stdout); // A program that loads the library late may have printed already.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

} // namespace
} // namespace herald
