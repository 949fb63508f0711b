#pragma once

#if defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

namespace herald::memory {

/// Tells ThreadSanitizer what it cannot see, and otherwise does nothing.
///
/// A peer can order two threads of this process. One writes to a window and enters a barrier in
/// shared memory. The peer leaves that barrier, and sends a request that the other thread serves.
/// Both call this with one `subject`, before and after their part.
inline void order_through_peers([[maybe_unused]] const void* subject) {
#if defined(__SANITIZE_THREAD__)
  __tsan_acquire(const_cast<void*>(subject));
  __tsan_release(const_cast<void*>(subject));
#endif
}

} // namespace herald::memory
