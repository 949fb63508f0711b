#include "api/tools/mpiexec/job_request.hpp"

#include <cstdlib>

namespace herald::launcher {

std::string_view program::variable(const char* name) const {
  if (const auto own = environment.find(name); own != environment.end()) return own->second;
  const bool is_passed =
      !inherited || inherited->contains(name) || name == std::string_view("PATH");
  const char* value = is_passed ? std::getenv(name) : nullptr;
  return value != nullptr ? value : "";
}

} // namespace herald::launcher
