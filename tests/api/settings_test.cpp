#include "api/settings/settings.hpp"

#include "tests/support/catch.hpp"

namespace herald::config {
namespace {

using Catch::Contains;

TEST_CASE("values are read as people type them", "[settings]") {
  const configuration values = load({{"HERALD_PROGRESS", " Thread\r"},
                                     {"HERALD_EAGER_LIMIT", "2 kib"},
                                     {"HERALD_SPIN", "3ms"},
                                     {"HERALD_TRANSPORTS", "^verbs, tcp"},
                                     {"HERALD_VERBS_DEVICES", " ^ Left , right:2"},
                                     {"HERALD_SHM_CROSS_MEMORY", "No"}})
                                   .values;
  CHECK(values.progress.mode == actors::progress_mode::thread);
  CHECK(values.protocol.eager_limit_bytes == 2048);
  CHECK(values.progress.spin == std::chrono::milliseconds(3));
  CHECK(values.transports.allows("shm"));
  CHECK_FALSE(values.transports.allows("tcp"));
  CHECK_FALSE(values.shm.cross_memory);
  CHECK(values.verbs.leaves_devices_out);
  CHECK(values.verbs.devices == std::vector<std::string>{"Left", "right:2"});
}

TEST_CASE("a bad value is refused with what would be accepted", "[settings]") {
  const auto [name, value, accepted] = GENERATE(table<std::string, std::string, std::string>({
      {"HERALD_PROGRESS", "fast", "one of auto, thread, manual"},
      {"HERALD_EAGER_LIMIT", "1G", "up to 16777215 bytes"},
      {"HERALD_UNEXPECTED_BUDGET", "99999999999999999999", "such as 4096"},
      {"HERALD_MAX_ENVELOPES", "-1", "not negative"},
      {"HERALD_PEER_TIMEOUT", "1999ms", "2s or more"},
      {"HERALD_METRICS_HTTP", "on", "off, a port"},
      {"HERALD_METRICS_HTTP", "65536", "off, a port"},
      {"HERALD_METRICS_HTTP", ":9464", "0.0.0.0:9464"},
      {"HERALD_METRICS_HTTP", "::1:9464", "[::1]:9464"},
      {"HERALD_VERBS_DEVICES", "mlx5_0,,", "a list such as"},
      {"HERALD_VERBS_RAILS", "0", "from 1 to 4"},
      {"HERALD_VERBS_GID_INDEX", "256", "auto, or a whole number from 0 to 255"},
      {"HERALD_SPIN", "5", "ns, us, ms or s"},
      {"HERALD_TRANSPORTS", "shm,", "self, shm, tcp, verbs, ofi"},
  }));
  CHECK_THROWS_WITH(load({{name, value}}),
                    Contains(name) && Contains('"' + value + '"') && Contains(accepted));
}

TEST_CASE("a misspelt name in code is an error that suggests the nearest", "[settings]") {
  CHECK_THROWS_WITH(load({{"HERALD_TRANSPORT", "shm"}}),
                    Contains("did you mean HERALD_TRANSPORTS?"));
}

} // namespace
} // namespace herald::config
