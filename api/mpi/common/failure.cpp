#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

void throw_failure(int error_class, fmt::string_view format, fmt::format_args values) {
  throw failure(error_class, fmt::vformat(format, values));
}

} // namespace herald::mpi
