#pragma once

// Checks of plain arguments. Each takes the argument's name, as the standard spells it.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// The object that an argument must point to.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]]
    fail(MPI_ERR_ARG, "{} is a null pointer", name);
  return *pointer;
}

inline std::size_t count_of(MPI_Count count, const char* name) {
  if (count < 0) [[unlikely]]
    fail(MPI_ERR_COUNT, "{} is {}, but must not be negative", name, count);
  return static_cast<std::size_t>(count);
}

template <class T>
std::span<T> array_of(T* first, int count, const char* name) {
  const std::size_t size = count_of(count, "count");
  return {size != 0 ? &required(first, name) : first, size};
}

/// The same, for a length that counts no data.
template <class T>
std::span<T> sized_array(T* first, const char* name, int length, const char* length_name) {
  if (length < 0) fail(MPI_ERR_ARG, "{} is {}, but must not be negative", length_name, length);
  return {length != 0 ? &required(first, name) : first, static_cast<std::size_t>(length)};
}

inline void require_thread_level(int level) {
  if (level != MPI_THREAD_SINGLE && level != MPI_THREAD_FUNNELED &&
      level != MPI_THREAD_SERIALIZED && level != MPI_THREAD_MULTIPLE) {
    fail(MPI_ERR_ARG, "required is {}, which is no thread level", level);
  }
}

/// A result for a parameter that may be too small for it, in which case it is `MPI_UNDEFINED`.
template <class Small, class Large>
Small or_undefined(Large value) {
  return std::in_range<Small>(value) ? static_cast<Small>(value) : Small{MPI_UNDEFINED};
}

/// Fills a string parameter of `capacity` bytes, and its length.
inline void give_text(std::string_view text, char* out, const char* name, std::size_t capacity,
                      int* resultlen) {
  const std::size_t length = text.copy(&required(out, name), capacity - 1);
  out[length] = '\0';
  required(resultlen, "resultlen") = static_cast<int>(length);
}

/// A name for an object, cut to the standard's length and without trailing spaces.
inline std::string object_name(const char* text, const char* name) {
  const std::string_view kept =
      std::string_view(&required(text, name)).substr(0, MPI_MAX_OBJECT_NAME - 1);
  return std::string(kept.substr(0, kept.find_last_not_of(' ') + 1));
}

} // namespace herald::mpi
