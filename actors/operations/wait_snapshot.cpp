#include "actors/operations/wait_snapshot.hpp"

#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {

void wait_snapshot::encode(std::string& bytes) const {
  memory::put(bytes, taken_at_ns);
  memory::put(bytes, activity);
  memory::put(bytes, pulls);
  memory::put_list(bytes, waiters);
  for (const auto* list : {&awaited, &posted, &unexpected}) memory::put_list(bytes, *list);
}

wait_snapshot wait_snapshot::decode(std::string_view bytes) {
  wait_snapshot found;
  if (bytes.empty()) return found;
  memory::record_reader input(bytes);
  found.taken_at_ns = input.take<std::int64_t>();
  found.activity = input.take<std::uint64_t>();
  found.pulls = input.take<std::uint64_t>();
  found.waiters = input.take_list<waiter_entry>();
  for (auto* list : {&found.awaited, &found.posted, &found.unexpected})
    *list = input.take_list<pending_entry>();
  for (const waiter_entry& each : found.waiters) {
    if (std::size_t{each.first_awaited} + each.awaited_count > found.awaited.size())
      throw std::runtime_error("a waiter has an operation that the snapshot lacks");
  }
  return found;
}

} // namespace herald::actors
