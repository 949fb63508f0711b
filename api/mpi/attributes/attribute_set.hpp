#pragma once

// What a program caches on communicators, datatypes and windows.

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

enum class language : std::uint8_t { c, fortran };

/// C stores a pointer, and Fortran an integer. Fortran reads the pointer as an integer, and C gets
/// the address of the integer.
class attribute_value {
public:
  /// An integer comes in the bits of `bits`.
  attribute_value(void* bits, language setter);

  void* as_read_in(language reader) const;

private:
  void* pointer_;
  std::shared_ptr<MPI_Aint> integer_;
};

/// A key, with the program's callbacks. It lives on for as long as any attribute has it.
template <class Handle>
struct attribute_key {
  using copier = int(Handle, int, void*, void*, void*, int*);
  using deleter = int(Handle, int, void*, void*);

  copier* copy;
  deleter* drop;
  void* extra_state;
  int number = MPI_KEYVAL_INVALID;
  std::shared_ptr<void> kept; ///< Lives as long as the key.
  language of_callbacks;
};

/// One object's attributes, in the order in which they were set. `owner` is the object's handle,
/// for the callbacks. Those run with no lock held, and a call fails with whatever code they return.
template <class Handle>
class attribute_set {
public:
  using key = attribute_key<Handle>;

  static int create_key(typename key::copier* copy, typename key::deleter* drop, void* extra_state,
                        std::shared_ptr<void> kept = {}, language of_callbacks = language::c);
  static void free_key(int* keyval);

  std::optional<void*> get(int keyval, language reader = language::c) const;
  void set(Handle owner, int keyval, void* value, language setter = language::c);
  void erase(Handle owner, int keyval);

  /// Adds what the keys' callbacks make of these attributes to `copy`.
  void copy_to(attribute_set& copy, Handle owner) const;

  /// Deletes the newest first. If a callback fails, its attribute and the older ones stay.
  void clear(Handle owner);

private:
  struct attribute {
    std::shared_ptr<const key> name;
    attribute_value value;
  };

  // These need the lock.
  const attribute* find(int keyval) const;
  void add(const attribute& made);
  void remove(int keyval);

  void drop(Handle owner, const attribute& which);

  std::map<std::uint64_t, attribute> attributes_; ///< By when they were set.
  std::map<int, std::uint64_t> places_;           ///< By key.
};

} // namespace herald::mpi
