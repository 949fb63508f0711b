#pragma once

// From the options of services and their clients to what the transport takes.

#include "api/cpp/runtime_state.hpp"

namespace herald::detail {

result<std::vector<transport::ip_address>> resolve(std::string_view address);

// These two throw `bad_result`.

std::shared_ptr<transport::service> new_listening_side(const runtime_state& runtime,
                                                       std::string_view address,
                                                       const listen_options& options);

std::shared_ptr<transport::service> new_client_side(const runtime_state& runtime,
                                                    std::string_view address,
                                                    const connect_options& options);

} // namespace herald::detail
