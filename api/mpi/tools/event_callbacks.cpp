// Raising queued events, and what their callbacks can ask about them.
//
// One thread at a time does it, at the end of an MPI call. So callbacks never overlap or nest, and
// they may call anything.

#include <cstring>

#include "actors/operations/operation.hpp"
#include "api/mpi/tools/event_queue.hpp"
#include "api/mpi/tools/registrations.hpp"

namespace herald::mpi {

std::atomic<bool> events_waiting = false;

namespace {

struct instance {
  MPI_T_event_instance handle;
  const event_type* type;
  std::int64_t at_ns;
  event_data data;
};

bool raising = false;
std::optional<instance> current; ///< The one whose callback is running.

const instance& instance_of(MPI_T_event_instance handle) {
  if (!current || current->handle != handle)
    fail(MPI_T_ERR_INVALID_HANDLE, "event_instance is not that of a callback that is running");
  return *current;
}

/// Returns nothing if the registration is not for this event.
std::optional<event_data> data_for(const event_registration& target, const actors::event& what) {
  if (what.what != target.type->what || what.at_ns < target.since_ns) return std::nullopt;
  const std::uint64_t channel = what.context % actors::subcontext_count;
  event_data data{.peer = static_cast<int>(what.peer),
                  .collective = actors::subcontext{channel} == actors::subcontext::collectives,
                  .tag = what.bits,
                  .bytes = what.bytes,
                  .context = what.context - channel,
                  .number = what.number};
  if (!target.bound) return data;
  const auto member = target.bound->ranks.find(what.peer);
  if (data.context != target.bound->context || member == target.bound->ranks.end())
    return std::nullopt;
  data.peer = member->second;
  return data;
}

/// Visits the registrations that have a callback. A visit may let go of the lock, and any of them
/// may come or go meanwhile.
template <class Visit>
void for_each_listener(const Visit& visit) {
  for (auto next = registrations.begin(); next != registrations.end();) {
    const auto [handle, target] = *next;
    if (const auto* chosen = target->chosen()) visit(handle, *target, *chosen);
    next = registrations.upper_bound(handle);
  }
}

template <class Call>
void call_tool(tool_lock& lock, event_registration& target, const Call& call) {
  target.in_callback = true;
  lock.unlock();
  call();
  lock.lock();
  target.in_callback = false;
  current.reset();
  if (!target.after_callback) return;
  lock.unlock();
  target.after_callback();
  lock.lock();
}

void tell_of_losses(tool_lock& lock) {
  for_each_listener([&](MPI_T_event_registration handle, event_registration& target,
                        event_registration::callback chosen) {
    const std::uint64_t lost = queued_events().lost(target.type->what);
    const auto count = static_cast<MPI_Count>(lost - std::exchange(target.losses_told, lost));
    MPI_T_event_dropped_cb_function* handler = target.dropped_handler;
    if (count == 0 || handler == nullptr) return;
    call_tool(lock, target,
              [&] { handler(count, handle, the_source, MPI_T_CB_REQUIRE_NONE, chosen.user_data); });
  });
}

void raise(tool_lock& lock, const actors::event& happened) {
  for_each_listener([&](MPI_T_event_registration handle, event_registration& target,
                        event_registration::callback chosen) {
    const std::optional<event_data> data = data_for(target, happened);
    if (!data) return;
    auto* const name = reinterpret_cast<MPI_T_event_instance>(new_handle_number());
    current = {name, target.type, happened.at_ns, *data};
    call_tool(lock, target,
              [&] { chosen.function(name, handle, MPI_T_CB_REQUIRE_NONE, chosen.user_data); });
  });
}

} // namespace

void raise_events() noexcept {
  tool_lock lock = lock_tools();
  if (raising || watched_core() == nullptr || !events_waiting.exchange(false)) return;
  raising = true;
  // Callbacks that communicate cause further events, so the call would not end without a bound.
  // What it leaves came since the flag was cleared, and has set it again.
  actors::event next;
  for (std::size_t left = event_queue::capacity; left != 0; --left) {
    const bool found = queued_events().pop(next);
    tell_of_losses(lock); // After the pop, so that every loss before this event is counted.
    if (!found) break;
    raise(lock, next);
  }
  raising = false;
}

void T_event_read(MPI_T_event_instance event_instance, int element_index, void* buffer) {
  const tool_lock lock = enter_tools();
  const instance& found = instance_of(event_instance);
  const std::span<const event_element> elements = found.type->elements();
  const event_element& element = item_at(elements, element_index, "element_index");
  std::memcpy(buffer_of(buffer, "buffer"),
              reinterpret_cast<const std::byte*>(&found.data) + element.offset, element.bytes);
}

void T_event_copy(MPI_T_event_instance event_instance, void* buffer) {
  const tool_lock lock = enter_tools();
  const instance& found = instance_of(event_instance);
  const event_element& last = found.type->elements().back();
  std::memcpy(buffer_of(buffer, "buffer"), &found.data, last.offset + last.bytes);
}

void T_event_get_timestamp(MPI_T_event_instance event_instance, MPI_Count* event_timestamp) {
  const tool_lock lock = enter_tools();
  required(event_timestamp, "event_timestamp") = instance_of(event_instance).at_ns;
}

void T_event_get_source(MPI_T_event_instance event_instance, int* source_index) {
  const tool_lock lock = enter_tools();
  instance_of(event_instance);
  required(source_index, "source_index") = the_source;
}

} // namespace herald::mpi
