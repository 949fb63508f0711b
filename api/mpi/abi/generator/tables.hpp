#pragma once

// Readers of functions.txt and constants.txt, whose first lines describe their notation.

#include <array>
#include <string>
#include <vector>

#include "api/mpi/abi/generator/files.hpp"

namespace herald::abi {

/// In the order of a constant's values.
enum class target_abi { standard, mpich, openmpi };

/// The name of its folder, among the tables and in generated/.
std::filesystem::path folder_of(target_abi abi);

/// True for the kinds that Fortran holds as an integer, or as a type with one.
bool is_handle(const std::string& kind);

struct constant {
  std::string name; ///< Without MPI_.
  std::array<std::string, 3> values;
  std::string kind;

  bool is_standard() const { return !name.starts_with("MPIX_") && !name.starts_with("HERALD_"); }

  const std::string& value(target_abi abi = target_abi::standard) const {
    return values.at(static_cast<std::size_t>(abi));
  }

  /// The value as a number. For a handle of Open MPI's, that is Fortran's.
  long long number(target_abi abi = target_abi::standard) const;
};

struct constant_group {
  std::string type; ///< `macro`, `int`, `enum MPI_Name`, or a C type.
  std::vector<constant> members;
};

struct parameter {
  std::string name;
  std::string declaration;
  std::string widened; ///< The declaration with a count passed by value at its largest type.
  std::string plain;   ///< The declaration with its kind, and no prefixes.
  std::string kind;    ///< The type's own word in that.
  std::string length;  ///< What it has in braces.
  std::string note;    ///< The word before its type, such as `inout`.

  bool is_pointer() const { return plain.find_first_of("*[") != std::string::npos; }
  bool is_callback() const { return kind.find("_function") != std::string::npos && is_pointer(); }

  /// `in`, `out` or `inout`.
  std::string direction() const;
};

struct function {
  std::string name;   ///< Without MPI_. A large-count twin has its own entry.
  std::string body;   ///< The function in herald::mpi that implements it.
  std::string result; ///< Empty for an error code.
  std::vector<parameter> parameters;
  bool extension = false;

  std::string prefix() const { return extension ? "MPIX_" : "MPI_"; }

  std::string result_type() const { return result.empty() ? "int" : result; }

  /// One part of each parameter, between commas.
  std::string list(std::string parameter::* part, const char* if_empty = "") const;

  std::string signature(const std::string& before_name) const;
};

struct tables {
  std::vector<constant_group> groups;
  std::vector<function> functions;
  std::vector<function> removed;

  const constant& constant_named(const std::string& name) const;
};

/// Throws `std::runtime_error` for a line that it cannot read.
tables read_tables(const folders& at);

} // namespace herald::abi
