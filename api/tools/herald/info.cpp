#include "api/tools/herald/info.hpp"

#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/settings/transports.hpp"
#include "api/start.hpp"
#include "memory/machine/topology.hpp"
#include "transport/verbs/port_discovery.hpp"

namespace herald::tools {
namespace {

using json = nlohmann::ordered_json;

json describe(const transport::verbs::port& port) {
  const transport::verbs::port_limits& limits = port.limits;
  json facts{{"name", port.name()}, {"rail", nullptr}, {"reason", port.reason}};
  if (!port.rail) return facts;
  facts["rail"] = *port.rail;
  facts["address"] = port.address;
  facts["limits"] = {{"megabits_per_second", port.megabits},
                     {"mtu_bytes", limits.mtu_bytes},
                     {"inline_bytes", limits.inline_bytes},
                     {"message_bytes", limits.message_bytes},
                     {"queue_pairs", limits.queue_pairs},
                     {"queue_depth", limits.queue_depth},
                     {"shared_receives", limits.shared_receives},
                     {"completion_entries", limits.completion_entries},
                     {"scatter_entries", limits.scatter_entries},
                     {"atomics", limits.atomics}};
  return facts;
}

json verbs_ports(const config::configuration& values) {
  json ports = json::array();
  try {
    for (const transport::verbs::port& each : transport::verbs::discover_ports(values.verbs))
      ports.push_back(describe(each));
  } catch (const std::runtime_error&) {
    return ports; // The transport's verdict gives the reason.
  }
  return ports;
}

json gather() {
  const config::loaded loaded = config::load();
  for (const std::string& warning : loaded.warnings) warn_on_stderr(warning);

  json facts{{"version", HERALD_VERSION}};
  for (const config::setting& each : config::all_settings()) {
    const auto given = loaded.given.find(std::string(each.name));
    facts["settings"][std::string(each.group)].push_back(
        {{"name", each.name},
         {"type", each.type},
         {"default", each.default_value},
         {"value", given != loaded.given.end() ? given->second : each.default_value},
         {"help", each.help}});
  }
  for (const memory::topology::level& each : memory::topology().levels()) {
    facts["topology"]["levels"].push_back(
        {{"type", each.type}, {"count", each.count}, {"bytes_each", each.bytes_each}});
  }
  facts["topology"]["usable_cpus"] = memory::usable_cpus(memory::cpu_set::of(0));
  transport::job_place anywhere;
  anywhere.spans_hosts = true;
  for (const config::transport_verdict& each : config::make_transports(loaded.values, anywhere)) {
    facts["transports"].push_back({{"name", each.name},
                                   {"priority", each.priority},
                                   {"usable", each.usable()},
                                   {"reason", each.reason}});
  }
  facts["verbs_ports"] = verbs_ports(loaded.values);
  facts["tcp_addresses"] = json::array();
  for (const transport::ip_address& each : loaded.values.tcp.interfaces.addresses(false)) {
    const std::string with_port = each.text();
    facts["tcp_addresses"].push_back(with_port.substr(0, with_port.rfind(':')));
  }
  return facts;
}

std::string text(const json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string indented_paragraph(const std::string& sentence) {
  constexpr std::size_t width = 80;
  std::string done;
  std::string line = "   ";
  std::istringstream words(sentence);
  for (std::string word; words >> word; line += " " + word) {
    if (line.size() + word.size() >= width) done += std::exchange(line, "   ") + "\n";
  }
  return done + line + "\n";
}

std::string size_of_each(std::size_t bytes) {
  if (bytes == 0) return "";
  return bytes < (1 << 20) ? fmt::format(" of {} KiB", bytes >> 10)
                           : fmt::format(" of {} MiB", bytes >> 20);
}

std::string pretty_port(const json& port) {
  if (port["rail"].is_null())
    return fmt::format("  {}  not used: {}\n", text(port["name"]), text(port["reason"]));
  std::string limits;
  for (const auto& each : port["limits"].items())
    limits += fmt::format(" {}={}", each.key(), text(each.value()));
  return fmt::format("  {}  rail {}: {}\n{}{}", text(port["name"]), text(port["rail"]),
                     text(port["reason"]), indented_paragraph(text(port["address"])),
                     indented_paragraph(limits));
}

std::string pretty(const json& facts) {
  std::string out = fmt::format("Herald {}\n", text(facts["version"]));
  for (const auto& group : facts["settings"].items()) {
    out += fmt::format("\nSettings: {}\n", group.key());
    for (const json& each : group.value()) {
      const std::string origin =
          each["value"] == each["default"] ? "" : "; default " + text(each["default"]);
      out += fmt::format("  {}={}  ({}{})\n{}", text(each["name"]), text(each["value"]),
                         text(each["type"]), origin, indented_paragraph(text(each["help"])));
    }
  }
  out += "\nTopology\n";
  for (const json& each : facts["topology"]["levels"]) {
    out += fmt::format("  {:>4} x {}{}\n", text(each["count"]), text(each["type"]),
                       size_of_each(each["bytes_each"]));
  }
  out += fmt::format("  {:>4} usable within the affinity mask and the cgroup quota\n",
                     text(facts["topology"]["usable_cpus"]));
  out += "\nTransports\n";
  for (const json& each : facts["transports"]) {
    out +=
        fmt::format("  {:<6} priority {:<4} {}: {}\n", text(each["name"]), text(each["priority"]),
                    each["usable"].get<bool>() ? "usable" : "not usable", text(each["reason"]));
  }
  if (!facts["verbs_ports"].empty()) out += "\nInfiniBand and RoCE ports\n";
  for (const json& each : facts["verbs_ports"]) out += pretty_port(each);
  out += "\nAddresses on which a rank of a job on several hosts would listen\n";
  for (const json& each : facts["tcp_addresses"]) out += fmt::format("  {}\n", text(each));
  return out;
}

} // namespace

std::string info(info_format format) {
  const json facts = gather();
  return format == info_format::json ? facts.dump(2) + "\n" : pretty(facts);
}

} // namespace herald::tools
