#pragma once

// Readers of functions.txt and constants.txt, whose first lines describe their notation.

#include <string>
#include <vector>

namespace herald::abi {

struct parameter {
  std::string name;
  std::string declaration;
  std::string widened; ///< The declaration with a count passed by value at its largest type.
};

struct function {
  std::string name;   ///< Without MPI_. A large-count twin has its own entry.
  std::string body;   ///< The function in herald::mpi that implements it.
  std::string result; ///< Empty for an error code.
  std::vector<parameter> parameters;
  bool extension = false;

  std::string prefix() const { return extension ? "MPIX_" : "MPI_"; }

  std::string result_type() const { return result.empty() ? "int" : result; }
};

struct constant {
  std::string name;
  std::string value;
};

struct constant_group {
  std::string type; ///< `macro`, `int`, `enum MPI_Name`, or a C type.
  std::vector<constant> members;
};

std::string read_file(const std::string& path);

/// Both throw `std::runtime_error` for a line that they cannot read.
std::vector<function> read_functions(const std::string& path);
std::vector<constant_group> read_constants(const std::string& path);

} // namespace herald::abi
