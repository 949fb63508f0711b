// Tools' registrations for events. No hint is defined for them, so info arguments are only checked.

#include "api/mpi/tools/registrations.hpp"

#include "actors/runtime/core.hpp"
#include "api/mpi/info/info.hpp"
#include "api/mpi/tools/event_queue.hpp"

namespace herald::mpi {

tool_handles<MPI_T_event_registration, std::shared_ptr<event_registration>> registrations;

namespace {

bool tapped = false;

event_registration& registration_of(MPI_T_event_registration handle) {
  return *registrations.get(handle, "event_registration");
}

void check_safety(MPI_T_cb_safety level) {
  if (level != MPI_T_CB_REQUIRE_NONE && level != MPI_T_CB_REQUIRE_MPI_RESTRICTED &&
      level != MPI_T_CB_REQUIRE_THREAD_SAFE && level != MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE) {
    fail(MPI_T_ERR_INVALID, "cb_safety is {}, which is no safety level", static_cast<int>(level));
  }
}

event_registration::binding binding_to(const actors::communicator& core_comm) {
  event_registration::binding made{core_comm.context, {}};
  for (int rank = 0; rank < core_comm.members.size(); ++rank)
    made.ranks.emplace(core_comm.members.peer(rank).index, rank);
  return made;
}

void ignore_losses_so_far(event_registration& target) {
  target.losses_told = queued_events().lost(target.type->what);
}

} // namespace

void tap_wanted_events() {
  std::uint32_t kinds = 0;
  for (const auto& entry : registrations) {
    if (entry.second->chosen() != nullptr) kinds |= event_queue::bit(entry.second->type->what);
  }
  if (kinds == 0 && !tapped) return; // A program with no such tool never makes the queue.
  tapped = kinds != 0;
  queued_events().want(kinds);
  if (actors::core* runtime = watched_core()) runtime->tap(tapped ? &queued_events() : nullptr);
}

void close_registrations() {
  registrations.clear();
  tap_wanted_events();
}

void T_event_handle_alloc(int event_index, void* obj_handle, MPI_Info info,
                          MPI_T_event_registration* handle) {
  const tool_lock lock = enter_tools();
  auto made = std::make_shared<event_registration>();
  made->type = &event_type_at(event_index);
  if (made->type->bind == MPI_T_BIND_MPI_COMM)
    made->bound = binding_to(bound_communicator(obj_handle));
  hints_in(info);
  MPI_T_event_registration& result = required(handle, "event_registration");
  result = registrations.add(std::move(made));
}

void T_event_handle_free(MPI_T_event_registration handle, void* user_data,
                         MPI_T_event_free_cb_function free_cb_function) {
  const auto after_callback = [=] {
    if (free_cb_function != nullptr) free_cb_function(handle, MPI_T_CB_REQUIRE_NONE, user_data);
  };
  tool_lock lock = enter_tools();
  event_registration& target = registration_of(handle);
  const bool must_wait = target.in_callback;
  if (must_wait) target.after_callback = after_callback;
  registrations.erase(handle);
  tap_wanted_events();
  lock.unlock();
  if (!must_wait) after_callback();
}

void T_event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety cb_safety,
                               MPI_Info info, void* user_data,
                               MPI_T_event_cb_function event_cb_function) {
  const tool_lock lock = enter_tools();
  event_registration& target = registration_of(handle);
  check_safety(cb_safety);
  hints_in(info);
  if (target.chosen() == nullptr) {
    target.since_ns = source_time_ns();
    ignore_losses_so_far(target);
  }
  if (event_cb_function != nullptr) {
    target.callbacks[cb_safety] = {event_cb_function, user_data};
  } else {
    target.callbacks.erase(cb_safety);
  }
  tap_wanted_events();
}

void T_event_set_dropped_handler(MPI_T_event_registration handle,
                                 MPI_T_event_dropped_cb_function dropped_cb_function) {
  const tool_lock lock = enter_tools();
  event_registration& target = registration_of(handle);
  if (target.dropped_handler == nullptr) ignore_losses_so_far(target);
  target.dropped_handler = dropped_cb_function;
}

void T_event_handle_set_info(MPI_T_event_registration handle, MPI_Info info) {
  const tool_lock lock = enter_tools();
  registration_of(handle);
  hints_in(info);
}

void T_event_handle_get_info(MPI_T_event_registration handle, MPI_Info* info_used) {
  const tool_lock lock = enter_tools();
  registration_of(handle);
  MPI_Info& result = required(info_used, "info_used");
  result = new_info();
}

void T_event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety cb_safety,
                               MPI_Info info) {
  const tool_lock lock = enter_tools();
  registration_of(handle);
  check_safety(cb_safety);
  hints_in(info);
}

void T_event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety cb_safety,
                               MPI_Info* info_used) {
  const tool_lock lock = enter_tools();
  registration_of(handle);
  check_safety(cb_safety);
  MPI_Info& result = required(info_used, "info_used");
  result = new_info();
}

} // namespace herald::mpi
