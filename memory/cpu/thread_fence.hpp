#pragma once

// A fence that one thread runs on behalf of all the others. Two threads that each store and then
// load what the other stored both need a fence. If one of them comes seldom, it can pay for both.

namespace herald::memory {

/// Must come before `fence_all_threads`. Returns false if the system has no such fence. This takes
/// milliseconds if the process already has several threads.
bool enable_thread_fence();

/// Returns once every thread of this process has passed a full fence. That interrupts those that
/// are running, and takes microseconds.
///
/// If a sandbox has come to forbid that, this waits some milliseconds until all that the others
/// have stored is visible, which serves as well, and returns false.
bool fence_all_threads();

/// Lets `fence_all_processes` reach this one. Returns false if the system has no such fence.
bool enable_process_fence();

/// The same as `fence_all_threads` for all processes that have enabled it. Returns false, and has
/// done nothing, if the system refuses.
bool fence_all_processes();

} // namespace herald::memory
