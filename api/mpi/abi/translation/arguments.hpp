#pragma once

// Stand-ins for what a program passes by pointer. Each holds the standard's form for the length of
// one call, and then gives the program what the call has written. A null pointer stays null, so
// that the call itself reports it.

#include <algorithm>
#include <array>
#include <cstring>

#include <boost/container/small_vector.hpp>

#include "api/mpi/abi/translation/values.hpp"

namespace herald::abi::translation {

enum class flow { in, out, inout };

/// No call gives this result. One that fails, or finds nothing complete, may give none.
constexpr int unwritten = INT_MIN;

template <class T>
T unwritten_as() {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(std::intptr_t{unwritten});
  } else if constexpr (std::is_enum_v<T>) {
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): no result is 0, as is needed.
    return {};
  } else {
    return static_cast<T>(unwritten);
  }
}

template <class T>
void mark_unwritten(T& value) {
  value = unwritten_as<T>();
}

template <class Kind>
void give_if_written(const standard<Kind>& value, Kind& place) {
  if (value != unwritten_as<standard<Kind>>()) place = from_standard<Kind>(value);
}

// Most calls must leave a status's error as it is.

inline void mark_unwritten(MPI_Status& status) {
  status.MPI_SOURCE = status.MPI_ERROR = unwritten;
}

inline void give_if_written(const MPI_Status& status, Status& place) {
  if (status.MPI_SOURCE != unwritten) set_all_but_error(place, status);
  give_if_written(status.MPI_ERROR, place.error);
}

template <class Kind>
Kind* unless_ignored(Kind* pointer) {
  const bool is_ignored = std::is_same_v<std::remove_const_t<Kind>, Status> &&
                          reinterpret_cast<std::intptr_t>(pointer) == THEIR_STATUS_IGNORE;
  return is_ignored ? nullptr : pointer;
}

template <class Kind, flow way>
class one {
public:
  explicit one(Kind* place) : place_(unless_ignored(place)) {
    if constexpr (way == flow::out) {
      mark_unwritten(value_);
    } else if (place_ != nullptr) {
      before_ = value_ = to_standard(*place_);
    }
  }
  one(const one&) = delete;
  one& operator=(const one&) = delete;

  /// What is unchanged is not written, since one thread may cancel a request as another waits.
  ~one() {
    if (place_ == nullptr) return;
    if constexpr (way == flow::out) give_if_written(value_, *place_);
    if constexpr (way == flow::inout) {
      if (std::memcmp(&value_, &before_, sizeof(standard<Kind>)) != 0)
        *place_ = from_standard<Kind>(value_);
    }
  }

  operator standard<Kind>*() { return place_ != nullptr ? &value_ : nullptr; }

private:
  Kind* place_;
  standard<Kind> value_;
  standard<Kind> before_;
};

template <class Kind, flow way>
class several {
public:
  several(Kind* first, MPI_Count length)
      : first_(unless_ignored(first)),
        values_(first_ != nullptr ? static_cast<std::size_t>(std::max<MPI_Count>(length, 0)) : 0,
                boost::container::default_init) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if constexpr (way == flow::out) {
        mark_unwritten(values_[i]);
      } else {
        values_[i] = to_standard(first_[i]);
      }
    }
  }
  several(const several&) = delete;
  several& operator=(const several&) = delete;

  ~several() {
    if constexpr (way != flow::in) {
      for (std::size_t i = 0; i < values_.size(); ++i) give_if_written(values_[i], first_[i]);
    }
  }

  operator standard<Kind>*() { return first_ != nullptr ? values_.data() : nullptr; }

private:
  static constexpr std::size_t length_on_stack = 64;

  Kind* first_;
  boost::container::small_vector<standard<Kind>, length_on_stack> values_;
};

template <class Kind>
one<const Kind, flow::in> in(const Kind* place) {
  return one<const Kind, flow::in>(place);
}
template <class Kind>
one<Kind, flow::out> out(Kind* place) {
  return one<Kind, flow::out>(place);
}
template <class Kind>
one<Kind, flow::inout> inout(Kind* place) {
  return one<Kind, flow::inout>(place);
}

template <class Kind>
several<const Kind, flow::in> in(const Kind* first, MPI_Count length) {
  return {first, length};
}
template <class Kind>
several<Kind, flow::out> out(Kind* first, MPI_Count length) {
  return {first, length};
}
template <class Kind>
several<Kind, flow::inout> inout(Kind* first, MPI_Count length) {
  return {first, length};
}

/// A text for which the ABI has less room than the standard's. It is cut to fit.
template <std::size_t standard_room, std::size_t room>
class shortened {
public:
  shortened(char* place, int* length) : place_(place), length_(length) {}
  shortened(const shortened&) = delete;
  shortened& operator=(const shortened&) = delete;

  ~shortened() {
    if (place_ == nullptr || (text_[0] == '\xff' && text_[1] == '\0')) return;
    const std::size_t kept = ::strnlen(text_.data(), room - 1);
    *std::copy_n(text_.data(), kept, place_) = '\0';
    if (length_ != nullptr) *length_ = static_cast<int>(kept);
  }

  operator char*() { return place_ != nullptr ? text_.data() : nullptr; }

private:
  char* place_;
  int* length_;
  std::array<char, standard_room> text_{'\xff'}; ///< No text is that one byte.
};

// Data and weights themselves need no translating.

inline void* out(Buffer* data) {
  return to_standard(Buffer_place{data});
}
inline const void* in(const Buffer* data) {
  return out(const_cast<Buffer*>(data));
}

inline int* out(Weight* weights) {
  const auto number = reinterpret_cast<std::intptr_t>(weights);
  if (number == THEIR_UNWEIGHTED) return MPI_UNWEIGHTED;
  return number == THEIR_WEIGHTS_EMPTY ? MPI_WEIGHTS_EMPTY : reinterpret_cast<int*>(weights);
}
inline const int* in(const Weight* weights) {
  return out(const_cast<Weight*>(weights));
}

} // namespace herald::abi::translation
