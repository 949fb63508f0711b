#pragma once

// The reader of routines.txt, whose first lines describe its notation.

#include <string>
#include <vector>

namespace herald::shmem::generator {

struct element {
  bool is_type() const { return !name.empty() && c_type != "void"; }

  std::string name;
  std::string c_type = "void";
  std::string bytes = "1";
  std::string kind = "UNSIGNED";
  std::string basic; ///< Its own name, unless it is a typedef.
};

/// A routine's variants for all its elements. It still has TYPE and * in it.
struct family {
  /// Of one variant, or of the C11 macro for an element with no name.
  std::string name_for(const element& type, bool with_context) const;

  std::string result;
  std::string stem;
  std::vector<std::string> parameters;
  std::string body;
  std::string operation = "NONE";
  std::vector<element> elements;
  bool has_context = false;
  bool is_generic = false;
  bool is_nonblocking = false;
  bool is_bare = false;
};

/// Throws `std::exception` for a line that it cannot read.
std::vector<family> read_families(const std::vector<std::string>& lines);

} // namespace herald::shmem::generator
