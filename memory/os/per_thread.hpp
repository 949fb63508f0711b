#pragma once

#include <pthread.h>

#include <memory>

namespace herald::memory {

/// The calling thread's own `T`. Throws `std::bad_alloc`. With a
/// `thread_local` that has a destructor, glibc ends the process if memory is short at its first
/// use.
template <class T>
T& per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, [](void* own) { delete static_cast<T*>(own); });
    return made;
  }();
  if (void* own = ::pthread_getspecific(key)) return *static_cast<T*>(own);
  auto made = std::make_unique<T>();
  if (::pthread_setspecific(key, made.get()) != 0) throw std::bad_alloc();
  return *made.release();
}

} // namespace herald::memory
