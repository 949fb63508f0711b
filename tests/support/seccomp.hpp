#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <thread>

namespace herald::test {

/// Says that the test is skipped, where it cannot filter system calls. QEMU's user mode is such a
/// place.
inline bool skips_without_seccomp() {
  if (::prctl(PR_GET_SECCOMP) >= 0) return false;
  std::puts("SKIPPED: this system cannot filter system calls.");
  return true;
}

/// Gives one system call the verdict `matching`, and all others `other`. Returns false if it
/// cannot.
inline bool filter_system_calls(std::uint32_t call, std::uint32_t matching, std::uint32_t other,
                                bool all_threads) {
  std::array<sock_filter, 4> code{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                   {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call},
                                   {BPF_RET | BPF_K, 0, 0, matching},
                                   {BPF_RET | BPF_K, 0, 0, other}}};
  const sock_fprog program{code.size(), code.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                   all_threads ? SECCOMP_FILTER_FLAG_TSYNC : 0, &program) == 0;
}

/// Runs `work` on a thread that has no descriptor for a ring. A real limit would stop UBSan too,
/// which opens a pipe when it first meets a type.
template <class Work>
void without_descriptors(Work work) {
  std::thread([&] {
    filter_system_calls(SYS_socket, SECCOMP_RET_ERRNO | EMFILE, SECCOMP_RET_ALLOW, false);
    work();
  }).join();
}

} // namespace herald::test
