#pragma once

// What `fork` does to Herald's descriptors and shared memory. This state belongs to the process,
// and not to a runtime, because fork handlers do. `system`, `popen` and `posix_spawn` run no
// handler.

namespace herald::memory {

/// From this call on, a forked child loses the sockets and files that a `descriptor` owns, and gets
/// its own copy of the pages that a `fork_copy` names. The launcher never calls it, since its
/// children need their descriptors.
void isolate_forked_children() noexcept;

} // namespace herald::memory
