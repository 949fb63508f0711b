#pragma once

#include <string>

namespace herald::transport {

/// Equal for two processes that are on one host, and would let each other in: the same kernel,
/// network namespace and user. Only the first call needs a descriptor, and throws
/// `std::system_error` if there is none.
std::string host_scope();

} // namespace herald::transport
