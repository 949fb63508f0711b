#pragma once

#include <sys/types.h>

#include <string>

namespace herald::watch {

enum class occasion { asked, if_stuck };

/// Looks at the jobs of a rank or a launcher, which takes a moment, and says what each rank waits
/// for and why. Throws `std::runtime_error` if there is no such job.
std::string explain(pid_t process, occasion when = occasion::asked);

/// Whether rank 0 of that job can be looked at. It throws alike.
bool reaches_first_rank(pid_t process);

} // namespace herald::watch
