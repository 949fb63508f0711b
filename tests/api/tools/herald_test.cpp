#include <nlohmann/json.hpp>

#include "api/settings/settings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

TEST_CASE("herald info and the manual describe every setting", "[herald]") {
  const std::string pretty = shell("herald info").out;
  const std::string manual = shell("cat $SOURCE/docs/settings.md").out;
  for (const config::setting& each : config::all_settings()) {
    const std::string name(each.name);
    const std::string value(each.default_value);
    CHECK_THAT(pretty, Contains((name + "=").append(value)));
    CHECK_THAT(manual, Contains(("| `" + name + "` | `").append(value) + "` |"));
  }
}

TEST_CASE("herald info gives values, topology and transports as JSON", "[herald]") {
  const auto facts =
      nlohmann::json::parse(shell("HERALD_TRANSPORTS=^shm herald info --format json").out);
  CHECK(facts["settings"]["transports"][0]["value"] == "^shm");
  CHECK(facts["topology"]["levels"].back()["type"] == "PU");
  CHECK(facts["transports"][1]["name"] == "shm");
  CHECK(facts["transports"][1]["usable"] == false);
  CHECK(facts["transports"][1]["reason"] == "left out by HERALD_TRANSPORTS");
}

TEST_CASE("a misspelt variable gets one warning, and a bad value an error", "[herald]") {
  const finished misspelt = shell("HERALD_PROGRES=thread mpiexec -n 3 scenario");
  CHECK(misspelt.status == 0);
  CHECK(misspelt.error ==
        "herald: warning: HERALD_PROGRES is not a setting; did you mean HERALD_PROGRESS?\n");
  for (const std::string program : {"herald info", "scenario"}) {
    const finished bad = shell("HERALD_PROGRESS=fast " + program);
    CHECK(bad.status != 0);
    CHECK_THAT(bad.error, Contains("must be one of auto, thread, manual"));
  }
}

} // namespace
} // namespace herald::test
