#include "transport/bootstrap/spawn_request.hpp"

#include <algorithm>
#include <sstream>

#include "memory/encoding/record_bytes.hpp"
#include "transport/bootstrap/host_name.hpp"

namespace herald::transport {

bool spawn_request::leaves_this_host() const {
  return std::ranges::any_of(commands, [](const command& each) {
    std::istringstream list(each.hosts);
    for (std::string entry; std::getline(list, entry, ',');) {
      if (!is_this_host(entry.substr(0, entry.find(':')))) return true;
    }
    return !each.host_file.empty();
  });
}

std::string spawn_request::encode() const {
  std::string bytes;
  memory::put_list(bytes, origin);
  memory::put_list(bytes, parent_address);
  for (const command& each : commands) {
    memory::put(bytes, each.ranks);
    memory::put(bytes, each.arguments.size());
    for (const std::string& word : each.arguments) memory::put_list(bytes, word);
    for (const std::string* hint :
         {&each.directory, &each.search_path, &each.hosts, &each.host_file})
      memory::put_list(bytes, *hint);
  }
  return bytes;
}

spawn_request spawn_request::decode(std::string_view bytes) {
  memory::record_reader input(bytes);
  spawn_request order;
  order.origin = input.take_text();
  order.parent_address = input.take_text();
  do {
    command& added = order.commands.emplace_back();
    added.ranks = input.take<unsigned>();
    for (auto words = input.take<std::size_t>(); words != 0; --words)
      added.arguments.emplace_back(input.take_text());
    if (added.arguments.empty()) throw std::runtime_error("a command names no program");
    for (std::string* hint : {&added.directory, &added.search_path, &added.hosts, &added.host_file})
      *hint = input.take_text();
  } while (!input.at_end());
  return order;
}

} // namespace herald::transport
