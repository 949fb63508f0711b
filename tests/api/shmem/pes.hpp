#pragma once

#include <shmem.h>

#include <span>
#include <vector>

#include "tests/support/catch.hpp"

namespace herald::test {

inline int me = 0;
inline int pes = 0;
inline int right = 0;
inline int left = 0;

/// Zeroed elements in the symmetric heap.
template <class T>
class symmetric : public std::span<T> {
public:
  explicit symmetric(std::size_t count)
      : std::span<T>(static_cast<T*>(shmem_calloc(count, sizeof(T))), count) {}
  symmetric(const symmetric&) = delete;
  symmetric& operator=(const symmetric&) = delete;
  ~symmetric() {
    if (std::uncaught_exceptions() == 0) shmem_free(this->data()); // The others may never come.
  }

  std::vector<T> content() const { return {this->begin(), this->end()}; }
};

} // namespace herald::test
