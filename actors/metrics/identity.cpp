#include "actors/metrics/identity.hpp"

#include "memory/encoding/record_bytes.hpp"
#include "memory/encoding/text.hpp"

namespace herald::actors {
namespace {

struct fixed_part {
  std::int64_t started_at_ns;
  unsigned rank;
  unsigned size;
  std::int32_t pid;
  identity::phase now;
  std::uint32_t spans_hosts;
  std::uint32_t one_caller;
};

} // namespace

std::string identity::encode() const {
  std::string bytes;
  memory::put(bytes, fixed_part{started_at_ns, rank, size, pid, now, spans_hosts, one_caller});
  for (const std::string* text : {&job, &label, &host, &program}) memory::put_list(bytes, *text);
  for (const contact& each : contacts) {
    memory::put(bytes, each.rank);
    memory::put_list(bytes, each.address);
  }
  return bytes;
}

identity identity::decode(std::string_view bytes) {
  memory::record_reader input(bytes);
  const auto fixed = input.take<fixed_part>();
  if (fixed.rank >= fixed.size) throw std::runtime_error("a rank lies outside its job");
  identity who;
  who.started_at_ns = fixed.started_at_ns;
  who.rank = fixed.rank;
  who.size = fixed.size;
  who.pid = fixed.pid;
  who.now = fixed.now;
  who.spans_hosts = fixed.spans_hosts != 0;
  who.one_caller = fixed.one_caller != 0;
  for (std::string* text : {&who.job, &who.label, &who.host, &who.program})
    *text = memory::valid_utf8(input.take_text());
  while (!input.at_end())
    who.contacts.push_back({input.take<unsigned>(), std::string(input.take_text())});
  return who;
}

} // namespace herald::actors
