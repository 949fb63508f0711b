#pragma once

// Readers of functions.txt and constants.txt, whose first lines describe their notation.

#include <string>
#include <vector>

namespace herald::abi {

struct constant {
  std::string name; ///< Without MPI_.
  std::string value;
  std::string mpich_value;
  std::string kind;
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
  std::string length;  ///< Empty unless it is an array whose elements need translating.
  bool is_inout = false;

  bool is_pointer() const { return plain.find_first_of("*[") != std::string::npos; }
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
  std::string list(std::string parameter::*part, const char* if_empty = "") const;

  std::string signature(const std::string& before_name) const;
};

struct tables {
  std::vector<constant_group> groups;
  std::vector<function> functions;
};

std::string read_file(const std::string& path);

/// Throws `std::runtime_error` for a line that it cannot read.
tables read_tables(const std::string& folder);

} // namespace herald::abi
