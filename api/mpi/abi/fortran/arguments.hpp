#pragma once

// Fortran's arguments, as those of the C functions of the same ABI. This folder is compiled once
// for each ABI.
//
// Most need nothing: the constants and a status are the same in both languages, and a logical is 0
// or 1. Every argument comes by reference, and the lengths of texts follow all the others.

#include "abi_sentinels.hpp"
#include "api/mpi/abi/translation/arguments.hpp"

/// It is weak, so that a profiling library can replace it.
#define HERALD_FORTRAN_ENTRY extern "C" [[gnu::visibility("default"), gnu::weak]]

namespace herald::abi::fortran {

using namespace translation;

using procedure = void (*)();
using range = int[3];

/// `mpi_f08` passes null for an `ierror` that is left out.
inline void give(Error* ierror, Error code) {
  if (ierror != nullptr) *ierror = code;
}

/// An integer, or a derived type that holds one.
template <class Handle>
struct handle {
  operator Handle() const { return from_fortran<Handle>(number); }

  int number;
};

/// Stands in for handles that are wider in C, for the length of one call.
template <class Handle, flow way, std::size_t length_on_stack>
class wide_handles {
public:
  wide_handles(handle<Handle>* first, MPI_Count length) : first_(first) {
    if constexpr (length_on_stack != 1) {
      values_.resize(static_cast<std::size_t>(std::max<MPI_Count>(length, 0)),
                     boost::container::default_init);
    }
    for (std::size_t i = 0; i < values_.size(); ++i)
      values_[i] = way == flow::out ? Handle{unwritten} : Handle(first[i]);
  }
  wide_handles(const wide_handles&) = delete;
  wide_handles& operator=(const wide_handles&) = delete;

  ~wide_handles() {
    for (std::size_t i = 0; way != flow::in && i < values_.size(); ++i) {
      if (values_[i] != (way == flow::out ? Handle{unwritten} : Handle(first_[i])))
        first_[i].number = to_fortran(values_[i]);
    }
  }

  operator Handle*() { return values_.data(); }

private:
  handle<Handle>* first_;
  std::conditional_t<length_on_stack == 1, std::array<Handle, 1>,
                     boost::container::small_vector<Handle, length_on_stack>>
      values_;
};

template <flow way, std::size_t length_on_stack = 64, class Handle>
auto handles(handle<Handle>* first, MPI_Count length) {
  if constexpr (sizeof(Handle) == sizeof(int)) {
    return reinterpret_cast<Handle*>(first);
  } else {
    return wide_handles<Handle, way, length_on_stack>(first, length);
  }
}

template <flow way, class Handle>
auto handles(handle<Handle>* only) {
  return handles<way, 1>(only, 1);
}

/// Has indices count from 1 once the call is over. MPI_UNDEFINED stays as it is.
class one_based {
public:
  explicit one_based(int* index) : first_(index), count_(&one) { *index = MPI_UNDEFINED; }
  one_based(int* indices, int* count) : first_(indices), count_(count) { *count = 0; }
  one_based(const one_based&) = delete;
  one_based& operator=(const one_based&) = delete;

  ~one_based() {
    for (int i = 0; i < *count_; ++i) first_[i] += first_[i] != MPI_UNDEFINED ? 1 : 0;
  }

  operator int*() const { return first_; }

private:
  static constexpr int one = 1;

  int* first_;
  const int* count_;
};

// The special values.

template <std::size_t count>
bool is_at(const void* address, const std::array<const void*, count>& places) {
  return std::ranges::count(places, address) != 0;
}

[[gnu::noinline]] inline Buffer* choice(const void* address) {
  if (is_at(address, sentinel::in_place)) return reinterpret_cast<Buffer*>(THEIR_IN_PLACE);
  if (is_at(address, sentinel::bottom)) return nullptr;
  if (is_at(address, sentinel::buffer_automatic))
    return reinterpret_cast<Buffer*>(THEIR_BUFFER_AUTOMATIC);
  return static_cast<Buffer*>(const_cast<void*>(address));
}

inline bool is_status_ignored(const Status* status) {
  return is_at(status, sentinel::status_ignore) || is_at(status, sentinel::statuses_ignore);
}

[[gnu::noinline]] inline Status* unless_special(Status* status) {
  return is_status_ignored(status) ? reinterpret_cast<Status*>(THEIR_STATUS_IGNORE) : status;
}

inline Weight* unless_special(Weight* weights) {
  if (is_at(weights, sentinel::unweighted)) return reinterpret_cast<Weight*>(THEIR_UNWEIGHTED);
  return is_at(weights, sentinel::weights_empty) ? reinterpret_cast<Weight*>(THEIR_WEIGHTS_EMPTY)
                                                 : weights;
}

inline int* unless_special(int* errcodes) {
  return is_at(errcodes, sentinel::errcodes_ignore) ? nullptr : errcodes;
}

/// Receives the address of a buffer that is detached. Only `mpi_f08` has a place for that.
class detached {
public:
  detached(void** place, bool is_f08) : place_(is_f08 ? place : nullptr) {}
  detached(const detached&) = delete;
  detached& operator=(const detached&) = delete;

  ~detached() {
    if (place_ == nullptr) return;
    *place_ = given_.address;
    if (to_standard(given_) != MPI_BUFFER_AUTOMATIC) return;
    for (const void* each : sentinel::buffer_automatic) *place_ = const_cast<void*>(each);
  }

  operator Buffer_place*() { return &given_; }

private:
  void** place_;
  Buffer_place given_{};
};

} // namespace herald::abi::fortran
