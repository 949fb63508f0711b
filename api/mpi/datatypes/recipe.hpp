#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "api/mpi/common/arguments.hpp"

namespace herald::mpi {

struct type_definition;
using definition_ref = std::shared_ptr<const type_definition>;

/// The types that a constructor was given.
struct old_types : std::vector<definition_ref> {
  old_types() = default;
  old_types(const old_types&) = default;
  old_types(old_types&&) = default;
  old_types& operator=(const old_types&) = default;
  old_types& operator=(old_types&&) = default;
  ~old_types();
};

/// A call of a type constructor: what MPI_Type_get_contents gives back, and what a layout is
/// compiled from.
struct recipe {
  /// An argument's C type. A large-count constructor takes the last two as `MPI_Count`.
  enum class role : std::uint8_t { integer, count, address };

  struct argument {
    role is;
    std::vector<MPI_Count> values; ///< One, unless it is an array.
  };

  explicit recipe(int constructor = MPI_COMBINER_NAMED, bool large_counts = false)
      : combiner(constructor), large(large_counts) {}

  // Each of these adds the next argument, in the constructor's order.

  recipe&& integer(int value) && { return add(role::integer, {value}); }
  recipe&& count(MPI_Count value) && { return add(role::count, {value}); }
  recipe&& address(MPI_Count value) && { return add(role::address, {value}); }

  template <class T>
  recipe&& array(role is, const T* first, std::size_t size, const char* name) && {
    if (size != 0) required(first, name);
    return add(is, std::vector<MPI_Count>(first, first + size));
  }

  recipe&& type(definition_ref old) && {
    types.push_back(std::move(old));
    return std::move(*this);
  }

  MPI_Count number_at(std::size_t position) const { return arguments[position].values[0]; }
  std::span<const MPI_Count> array_at(std::size_t position) const {
    return arguments[position].values;
  }

  int combiner;
  bool large;
  std::vector<argument> arguments;
  old_types types;

private:
  recipe&& add(role is, std::vector<MPI_Count> values) {
    arguments.push_back({is, std::move(values)});
    return std::move(*this);
  }
};

} // namespace herald::mpi
