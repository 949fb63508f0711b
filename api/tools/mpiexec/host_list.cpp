#include "api/tools/mpiexec/host_list.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "api/tools/mpiexec/usage_error.hpp"
#include "transport/bootstrap/host_name.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {
namespace {

using transport::pmi::parse_integer;

unsigned slot_count(std::string_view text) {
  const auto count = static_cast<unsigned>(parse_integer(text).value_or(-1));
  if (count > max_job_ranks) {
    throw usage_error(fmt::format("the slot count {} is not a number from 0 to {}", excerpt(text),
                                  max_job_ranks));
  }
  return count;
}

/// These go on the command line of ssh.
std::string plain_name(std::string_view text, std::string_view kind) {
  if (text.empty() || text.starts_with('-') || !std::ranges::all_of(text, fits_a_name)) {
    throw usage_error(fmt::format("the {} {} may hold only letters, digits, '.', '_' and inner '-'",
                                  kind, excerpt(text)));
  }
  return std::string(text);
}

void set_slots(host& entry, std::string_view text) {
  const unsigned count = slot_count(text);
  if (entry.has_count && entry.slots != count) throw usage_error("a host has two slot counts");
  entry.slots = count;
  entry.has_count = true;
}

void read_field(host& entry, const std::string& field) {
  const std::size_t equals = field.find('=');
  const std::string key = field.substr(0, equals);
  const std::string value = equals != std::string::npos ? field.substr(equals + 1) : "";
  const auto is = [&](std::initializer_list<std::string_view> spellings) {
    return equals != std::string::npos && std::ranges::count(spellings, key) != 0;
  };
  if (field.starts_with(':') || parse_integer(field)) {
    set_slots(entry, std::string_view(field).substr(field.starts_with(':') ? 1 : 0));
  } else if (is({"slots", "cpu", "count"})) {
    set_slots(entry, value);
  } else if (is({"max_slots", "max-slots", "slots_max", "slots-max", "max_cpu", "max-cpu",
                 "max_count", "max-count"})) {
    entry.max_slots = slot_count(value);
  } else if (is({"user", "username", "user-name", "user_name"})) {
    entry.user = plain_name(value, "user");
  } else if (is({"ifhn"})) {
    entry.interface = is_ipv6_address(value) ? value : plain_name(value, "interface");
  } else if (is({"port"})) {
    throw usage_error("port= is not passed on; give the host a Port in ssh's configuration");
  } else {
    throw usage_error(
        fmt::format("{} follows a host's name, but is no count and none of slots=, max_slots=, "
                    "user=, ifhn= and binding=",
                    excerpt(field)));
  }
}

/// Takes the user and the count out of an entry's first word. An IPv6 address has a count only
/// behind brackets.
std::vector<std::string> read_names(host& entry, std::string word) {
  if (const std::size_t at = word.find('@'); at != std::string::npos) {
    entry.user = plain_name(word.substr(0, at), "user");
    word.erase(0, at + 1);
  }
  if (is_ipv6_address(word)) return {word};
  const std::size_t close = word.starts_with('[') ? word.find(']') : std::string::npos;
  const std::string inner = close != std::string::npos ? word.substr(1, close - 1) : "";
  if (is_ipv6_address(inner)) {
    if (close + 1 != word.size()) read_field(entry, word.substr(close + 1));
    return {inner};
  }
  const std::size_t colon = word.find(':');
  std::vector<std::string> names = expand_names(std::string_view(word).substr(0, colon));
  if (colon != std::string::npos) set_slots(entry, std::string_view(word).substr(colon + 1));
  return names;
}

void read_entry(host_list& into, std::string_view text, const std::string& binding) {
  const std::vector<std::string> fields = fields_in(text);
  host entry{.name = {}, .binding = binding};
  std::vector<std::string> names = read_names(entry, fields.empty() ? "" : fields.front());
  for (const std::string& field : std::span(fields).subspan(1)) read_field(entry, field);
  if (entry.max_slots != unlimited && !std::exchange(entry.has_count, true))
    entry.slots = entry.max_slots;
  if (entry.slots > entry.max_slots) throw usage_error("a host's slots exceed its max_slots");
  if (into.size() + names.size() > max_hosts)
    throw usage_error(fmt::format("over {} hosts are named", max_hosts));
  for (std::string& name : names) into.emplace_back(entry).name = std::move(name);
}

/// A binding and the fields that SGE adds may have commas of their own, so they go first.
void read_list(host_list& into, std::vector<std::string> fields) {
  const bool is_from_sge = fields.size() > 2 && parse_integer(fields[1]) &&
                           (fields[2].find('@') != std::string::npos || fields[2] == "<NULL>");
  if (is_from_sge) fields.resize(2);
  constexpr std::string_view label = "binding=";
  std::string binding;
  std::erase_if(fields, [&](const std::string& each) {
    if (each.starts_with(label)) binding = each.substr(label.size());
    return each.starts_with(label);
  });
  const std::string rest = fmt::to_string(fmt::join(fields, " "));
  for (const std::string_view entry : split_list(rest)) read_entry(into, entry, binding);
}

void add_up(host& sum, const host& more) {
  sum.slots += more.slots;
  if (sum.slots > max_job_ranks)
    throw usage_error(fmt::format("{} has over {} slots", sum.name, max_job_ranks));
  sum.max_slots = static_cast<unsigned>(
      std::min<std::uint64_t>(std::uint64_t{sum.max_slots} + more.max_slots, unlimited));
  sum.has_count = true;
  for (std::string host::* field : {&host::user, &host::interface, &host::binding}) {
    if ((sum.*field).empty()) sum.*field = more.*field;
    if (!(more.*field).empty() && more.*field != sum.*field) {
      throw usage_error(fmt::format("{} is named with both {} and {}", sum.name,
                                    excerpt(sum.*field), excerpt(more.*field)));
    }
  }
}

} // namespace

host_list parse_host_list(std::string_view text) {
  if (text.find('#') != std::string_view::npos)
    throw usage_error(fmt::format("the list of hosts {} holds a '#'", excerpt(text)));
  host_list entries;
  read_list(entries, fields_in(text));
  return entries;
}

host_list read_host_file(const std::string& path) {
  host_list entries;
  read_lines(path, "host file", [&](std::string_view line) {
    if (std::vector<std::string> fields = fields_in(line); !fields.empty())
      read_list(entries, std::move(fields));
  });
  if (entries.empty()) throw usage_error(fmt::format("the host file {} names no host", path));
  return entries;
}

host_list merged(std::span<const host> entries) {
  host_list hosts;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const host& each : entries) {
    const auto [place, is_new] = places.try_emplace(each.name, hosts.size());
    if (is_new) {
      hosts.push_back(each);
    } else {
      add_up(hosts[place->second], each);
    }
  }
  return hosts;
}

bool is_ipv6_address(const std::string& name) {
  const std::size_t zone = std::min(name.find('%'), name.size());
  in6_addr address{};
  return name.find('\0') == std::string::npos &&
         ::inet_pton(AF_INET6, name.substr(0, zone).c_str(), &address) == 1 &&
         std::ranges::all_of(name.substr(std::min(zone + 1, name.size())), fits_a_name);
}

bool names_only_this_host(const host_list& hosts) {
  return std::ranges::all_of(hosts, transport::is_this_host, &host::name);
}

} // namespace herald::launcher
