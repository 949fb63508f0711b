#pragma once

// What all parts of the tools interface share: one lock, and the conventions for arguments.

#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/handle_table.hpp"

namespace herald::actors {
class core;
struct communicator;
} // namespace herald::actors

namespace herald::mpi {

/// Guards everything in this folder but the event queue. No callback runs under it.
using tool_lock = std::unique_lock<std::mutex>;

[[nodiscard]] tool_lock lock_tools();

/// The same, but fails the call outside MPI_T_init_thread and MPI_T_finalize.
[[nodiscard]] tool_lock enter_tools();

/// Null outside MPI_Init and MPI_Finalize.
actors::core* watched_core();

/// The communicator that an `obj_handle` argument points to.
const actors::communicator& bound_communicator(const void* obj_handle);

/// A buffer argument of any type, which must not be null.
template <class Void>
Void* buffer_of(Void* buffer, const char* name) {
  if (buffer == nullptr) fail(MPI_T_ERR_INVALID, "{} is a null pointer", name);
  return buffer;
}

/// Fills a result that the caller may have declined with a null pointer.
template <class T>
void set_if_wanted(T* out, std::type_identity_t<T> value) {
  if (out != nullptr) *out = value;
}

/// Fills as much of a string as `*length` allows, and sets that to what all of it would need.
void set_text_if_wanted(std::string_view text, char* out, int* length);

/// Writes a string and its terminator into `capacity` bytes, which must be at least one.
void copy_text(std::string_view text, void* out, std::size_t capacity);

template <class List>
int size_of(const List& list) {
  return static_cast<int>(std::size(list));
}

template <class List>
auto& item_at(List& list, int index, const char* name) {
  if (index < 0 || index >= size_of(list))
    fail(MPI_T_ERR_INVALID_INDEX, "{} is {}, but there are {}", name, index, size_of(list));
  return list[static_cast<std::size_t>(index)];
}

template <class List>
int index_named(const List& list, const char* name) {
  const std::string_view wanted = &required(name, "name");
  for (int index = 0; const auto& each : list) {
    if (each.name == wanted) return index;
    ++index;
  }
  fail(MPI_T_ERR_INVALID_NAME, "name is \"{}\", which is not known", name);
}

/// No two of the interface's handles have the same number. So a stale one is always caught, even
/// after the interface has been finalized and initialized again.
std::uintptr_t new_handle_number();

/// The objects behind one kind of handle, oldest first.
template <class Handle, class Object>
struct tool_handles : std::map<Handle, Object> {
  Handle add(Object object) {
    return this->emplace(reinterpret_cast<Handle>(new_handle_number()), std::move(object))
        .first->first;
  }

  Object& get(Handle handle, const char* name, int error = MPI_T_ERR_INVALID_HANDLE) {
    const auto found = this->find(handle);
    if (found == this->end()) fail_handle(error, name, handle == nullptr, "a null handle");
    return found->second;
  }
};

} // namespace herald::mpi
