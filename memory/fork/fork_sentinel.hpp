#pragma once

#include <sys/mman.h>

#include "memory/os/descriptor.hpp"

namespace herald::memory {

/// Tells the process that made it from a forked child, with no system call and no fork handler:
/// the kernel gives a child this page as zeros.
class fork_sentinel {
public:
  fork_sentinel() {
    void* page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    checked(page == MAP_FAILED ? -1 : 0, "mapping a page");
    ::madvise(page, 1, MADV_WIPEONFORK);
    original_ = new (page) bool(true);
  }
  fork_sentinel(const fork_sentinel&) = delete;
  fork_sentinel& operator=(const fork_sentinel&) = delete;
  ~fork_sentinel() { ::munmap(original_, 1); }

  bool in_child() const { return !*original_; }

private:
  bool* original_;
};

} // namespace herald::memory
