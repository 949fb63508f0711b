#pragma once

#include <string>

namespace herald::tools {

enum class info_format { pretty, json };

/// Describes the settings in force, the machine and the transports. Throws `config::bad_setting`.
std::string info(info_format format);

} // namespace herald::tools
