#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/runtime/core_options.hpp"
#include "api/settings/values.hpp"
#include "transport/ofi/options.hpp"
#include "transport/shm/shm_transport.hpp"
#include "transport/tcp/options.hpp"
#include "transport/verbs/options.hpp"

namespace herald::config {

/// The option structs of every layer, which the settings fill.
struct configuration {
  actors::progress_options progress;
  actors::protocol_options protocol;
  actors::duration stop_timeout{};
  actors::metrics_options metrics;
  actors::rpc::options calls;
  std::string restart_from;
  bool checks_calls = false;
  bool handles_signals = false;
  selection transports;
  transport::shm::options shm;
  transport::tcp::options tcp;
  transport::verbs::options verbs;
  transport::ofi::options ofi;
};

struct setting {
  std::string_view name;
  std::string_view group;
  std::string_view type;
  std::string_view default_value;
  std::string_view help;
  void (*apply)(configuration& target, std::string_view value);
};

/// Every setting, with those of one group together.
std::span<const setting> all_settings();

/// A setting's value is not accepted. The message names the setting, and what would be.
struct bad_setting : std::invalid_argument {
  using invalid_argument::invalid_argument;
};

using text_map = std::map<std::string, std::string>;

struct loaded {
  configuration values;
  text_map given;                    ///< The settings that are not left to their default.
  std::vector<std::string> warnings; ///< One for each unknown `HERALD_` variable.
};

/// Reads the defaults, then the environment, then `overrides`. Throws `bad_setting` for a bad
/// value, and for an unknown name among the overrides.
loaded load(const text_map& overrides = {});

} // namespace herald::config
