#pragma once

// Open MPI's predefined handles are the addresses of objects that its library exports. The loader
// may move those into the program, so their addresses are known only once it runs. abi_values.hpp
// lists them, in HERALD_OPEN_MPI_OBJECTS, and then includes this.

#include <array>
#include <cstdint>

/// Open MPI's C++ bindings write into one of the error handlers, so those have their full size.
#define HERALD_OBJECT_BYTES(standard) ((standard) >> 4 == 0x14 ? 1024 : 8)

#define HERALD_DECLARE_OBJECT(name, standard, fortran) \
  extern "C" [[gnu::visibility("default")]] char(name)[HERALD_OBJECT_BYTES(standard)];
HERALD_OPEN_MPI_OBJECTS(HERALD_DECLARE_OBJECT)

namespace herald::abi::translation {

/// Finds an object by its address, and never reads it: an argument that a call ignores may be
/// anything.
class object_table {
public:
  struct entry {
    long long address;
    unsigned standard;
    int fortran;
  };

  object_table() {
#define HERALD_ADD_OBJECT(name, standard, fortran) \
  add({reinterpret_cast<long long>(name), standard, fortran});
    HERALD_OPEN_MPI_OBJECTS(HERALD_ADD_OBJECT)
  }

  /// Gives numbers that are no handle for an address that is no object's.
  const entry& operator[](long long address) const { return entries_[place_of(address)]; }

private:
  void add(const entry& made) { entries_[place_of(made.address)] = made; }

  std::size_t place_of(long long address) const {
    std::size_t place =
        static_cast<std::uint64_t>(address) * 0x9e3779b97f4a7c15 >> (64 - index_bits);
    while (entries_[place].address != address && entries_[place].address != 0)
      place = (place + 1) % entries_.size();
    return place;
  }

  static constexpr unsigned index_bits = 9; ///< So the table is a quarter full.

  std::array<entry, 1 << index_bits> entries_ = [] {
    std::array<entry, 1 << index_bits> none{};
    none.fill({0, 0, -1});
    return none;
  }();
};

/// It must be ready for the constructors of a library that is loaded with this one.
[[gnu::init_priority(101)]] inline const object_table objects;

/// A handle that Herald has made has the top two of its 32 bits set. No object lies there: one that
/// is in a program is in its first 2 GiB, and libraries are mapped far above.
constexpr bool is_made(long long handle) {
  return handle >> 30 == 3;
}

constexpr long long if_made(long long handle) {
  return is_made(handle) ? handle : 0;
}

inline long long standard_number(long long handle) {
  return is_made(handle) ? handle : objects[handle].standard;
}

inline int fortran_number(long long handle) {
  return is_made(handle) ? static_cast<int>(handle) : objects[handle].fortran;
}

} // namespace herald::abi::translation
