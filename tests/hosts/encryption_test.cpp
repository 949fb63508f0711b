// What a capture of the link between two hosts shows.

#include "tests/hosts/hosts.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

/// Runs `script`, and then says how many of `words` have crossed the link in the clear.
std::string captured(const std::string& script, const std::string& words) {
  return output_of(R"sh(wire 10.0.0.1/24 10.0.0.2/24; export SERVICE_KEY=$(herald key)
    ip netns exec a tcpdump -Z root --immediate-mode -U -s 2000 -B 65536 -i wire -w capture 2>log & capture=$!
    until grep -qs listening log; do sleep 0.01; done
    )sh" + script + R"sh(
    ip netns exec a bash -c 'echo end-of-capture >/dev/udp/10.0.0.2/9'
    until grep -qa end-of-capture capture; do sleep 0.01; done
    kill $capture
    for word in )sh" +
                   words +
                   R"sh(; do grep -qaF -- "$word" capture && echo seen || echo unseen; done)sh");
}

bool can_capture() {
  return has_hosts() && can("type tcpdump", "not installed: tcpdump.");
}

TEST_CASE("a service's traffic is in the clear only if both ends have been told so",
          "[encryption]") {
  if (!can_capture()) return;
  const std::string at_server = GENERATE("auto", "off");
  const std::string at_client = GENERATE("auto", "off");
  const std::string script = "HERALD_ENCRYPTION=" + at_server +
                             " ip netns exec a service serve 10.0.0.1:7000 >/dev/null & server=$!\n"
                             "export HERALD_ENCRYPTION=" +
                             at_client + R"sh(
    ip netns exec b service ask 10.0.0.1:7000 confidential
    ip netns exec b service ask 10.0.0.1:7000 stop; wait $server)sh";
  CHECK(captured(script, "$SERVICE_KEY confidential laitnedifnoc") ==
        (at_server == "off" && at_client == "off"
             ? "laitnedifnoc\npots\nunseen\nseen\nseen\n"
             : "laitnedifnoc\npots\nunseen\nunseen\nunseen\n"));
}

TEST_CASE("a job's traffic between hosts is encrypted by default", "[encryption]") {
  if (!can_capture()) return;
  const std::string job = "job 1 1 stall 'until grep -q stopped /proc/$PPID/status; do :; done'";
  CHECK(captured(job, "xxxxxxxxxxxxxxxx") == "0: tcp\n1: tcp\nunseen\n");
  CHECK(captured("HERALD_ENCRYPTION=off " + job, "xxxxxxxxxxxxxxxx") == "0: tcp\n1: tcp\nseen\n");
}

TEST_CASE("a client of an older TLS is refused, and does no harm", "[encryption]") {
  if (!has_hosts()) return;
  const std::string text =
      output_of(R"sh(wire 10.0.0.1/24 10.0.0.2/24; export SERVICE_KEY=$(herald key)
    ip netns exec a service serve 10.0.0.1:7000 >/dev/null 2>&1 & server=$!
    ip netns exec b service ask 10.0.0.1:7000 up
    ip netns exec b openssl s_client -connect 10.0.0.1:7000 -tls1_2 </dev/null >/dev/null 2>&1 || echo refused
    ip netns exec b service ask 10.0.0.1:7000 stop; wait $server)sh");
  CHECK(text == "pu\nrefused\npots\n");
}

} // namespace
} // namespace herald::test
