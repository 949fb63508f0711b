#pragma once

#include <memory>

#include "transport/bootstrap/bootstrap.hpp"

namespace herald::transport::pmi {

/// Joins a job through the socket that the launcher names in `PMI_FD`. A process can do so once.
std::unique_ptr<bootstrap> join();

} // namespace herald::transport::pmi
