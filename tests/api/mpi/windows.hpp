#pragma once

#include <span>

#include "tests/api/mpi/world.hpp"

namespace herald::test {

/// Each way to make a window takes other paths: direct, served, or checked only at the target.
enum class window_kind { created, over_alloc_mem, allocated, shared, dynamic };

#define EACH_WINDOW_KIND                                                              \
  GENERATE(window_kind::created, window_kind::over_alloc_mem, window_kind::allocated, \
           window_kind::shared, window_kind::dynamic)

/// A window of zeroed elements, whose errors are returned.
template <class T = int>
class test_window {
public:
  test_window(window_kind kind, int count) : kind_(kind), starts_(static_cast<unsigned>(size)) {
    const MPI_Aint bytes = count * MPI_Aint{sizeof(T)};
    T* base = nullptr;
    if (kind == window_kind::allocated) {
      MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, world, &base, &win);
    } else if (kind == window_kind::shared) {
      MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, world, &base, &win);
    } else if (kind == window_kind::over_alloc_mem) {
      MPI_Alloc_mem(bytes, MPI_INFO_NULL, &base);
      MPI_Win_create(base, bytes, 1, MPI_INFO_NULL, world, &win);
    } else {
      storage_.resize(static_cast<unsigned>(count));
      base = storage_.data();
      if (kind == window_kind::created) MPI_Win_create(base, bytes, 1, MPI_INFO_NULL, world, &win);
    }
    MPI_Aint start = 0;
    if (kind == window_kind::dynamic) {
      MPI_Win_create_dynamic(MPI_INFO_NULL, world, &win);
      MPI_Win_attach(win, base, bytes);
      MPI_Get_address(base, &start);
    }
    own = {base, static_cast<unsigned>(count)};
    std::ranges::fill(own, T{});
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Allgather(&start, 1, MPI_AINT, starts_.data(), 1, MPI_AINT, world);
  }
  test_window(const test_window&) = delete;
  test_window& operator=(const test_window&) = delete;

  ~test_window() {
    if (std::uncaught_exceptions() != 0) return; // The others may never come.
    CHECK(MPI_Win_free(&win) == MPI_SUCCESS);
    if (kind_ == window_kind::over_alloc_mem) MPI_Free_mem(own.data());
  }

  /// The displacement of an element.
  MPI_Aint at(int owner, int index) const {
    return starts_[static_cast<unsigned>(owner)] + index * MPI_Aint{sizeof(T)};
  }

  std::vector<T> content() const { return {own.begin(), own.end()}; }

  MPI_Win win = MPI_WIN_NULL;
  std::span<T> own;

private:
  window_kind kind_;
  std::vector<T> storage_;
  std::vector<MPI_Aint> starts_;
};

} // namespace herald::test

#define SUCCEEDS(...) REQUIRE((__VA_ARGS__) == MPI_SUCCESS)
