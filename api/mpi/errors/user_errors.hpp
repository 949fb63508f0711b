#pragma once

#include <optional>
#include <string>

namespace herald::mpi {

/// An error class or code that the program has added. A class is also a code, of itself.
struct user_error {
  int error_class = 0;
  int codes = 0; ///< How many others have it as their class.
  std::optional<std::string> text{};
};

/// Any thread may call it, at any time.
std::optional<user_error> find_user_error(int code);

} // namespace herald::mpi
