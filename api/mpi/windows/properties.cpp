// What a program asks of a window, and keeps with it.

#include "api/mpi/groups/group.hpp"
#include "api/mpi/sessions/session.hpp"
#include "api/mpi/windows/window.hpp"

namespace herald::mpi {
namespace windows {
namespace {

/// The standard's hints and their defaults. Herald keeps them, and is as strict whatever they say.
constexpr std::array<std::pair<const char*, const char*>, 7> window_hints{{
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"mpi_accumulate_granularity", "0"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
    {"alloc_shared_noncontig", "false"},
}};

std::optional<void*> predefined_attribute_of(const window& subject, int keyval) {
  static constexpr int unified = MPI_WIN_UNIFIED;
  const auto pointer_to = [](const auto& value) {
    return const_cast<void*>(static_cast<const void*>(&value));
  };
  switch (keyval) {
    case MPI_WIN_BASE: return subject.base;
    case MPI_WIN_SIZE: return pointer_to(subject.bytes);
    case MPI_WIN_DISP_UNIT: return pointer_to(subject.disp_unit);
    case MPI_WIN_CREATE_FLAVOR: return pointer_to(subject.flavor);
    case MPI_WIN_MODEL: return pointer_to(unified);
    default: return std::nullopt;
  }
}

template <class Unit>
void query_part(MPI_Win win, int rank, MPI_Aint* size, Unit* disp_unit, void* baseptr) {
  window& subject = window_of(win);
  MPI_Aint& bytes = required(size, "size");
  Unit& unit = required(disp_unit, "disp_unit");
  void*& base = required(static_cast<void**>(baseptr), "baseptr");
  if (subject.flavor == MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "win is dynamic");
  const auto address_of = [&](int owner) {
    return subject.shared ? subject.shared->part(owner) : subject.memory.address_of(owner);
  };
  if (!subject.has_target(rank, "rank")) { // That asks for the first part with any memory.
    const std::int64_t first = subject.memory.parts().all().first_with_bytes;
    rank = first < subject.size() ? static_cast<int>(first) : 0;
  }
  const std::optional<std::byte*> found = address_of(rank);
  bytes = found ? static_cast<MPI_Aint>(subject.memory.exact_part(current_call, rank).bytes) : 0;
  unit = or_undefined<Unit>(subject.memory.unit_of(current_call, rank));
  base = found.value_or(nullptr);
}

} // namespace

void adopt_hints(window& subject, const info_object& given) {
  const std::scoped_lock lock(subject.mutex);
  for (const auto& [key, by_default] : window_hints) {
    const std::string* value = given.find(key);
    const bool is_flag = by_default == std::string_view("false");
    if (value != nullptr && (!is_flag || *value == "true" || *value == "false")) {
      subject.hints.set(key, *value);
    } else if (subject.hints.find(key) == nullptr) {
      subject.hints.set(key, by_default);
    }
  }
}

} // namespace windows

using windows::window_of;

void Win_shared_query(MPI_Win win, int rank, MPI_Aint* size, int* disp_unit, void* baseptr) {
  windows::query_part(win, rank, size, disp_unit, baseptr);
}
void Win_shared_query(MPI_Win win, int rank, MPI_Aint* size, MPI_Aint* disp_unit, void* baseptr) {
  windows::query_part(win, rank, size, disp_unit, baseptr);
}

void Win_get_group(MPI_Win win, MPI_Group* group) {
  const windows::window& subject = window_of(win);
  MPI_Group& result = required(group, "group");
  const actors::communicator& core_comm = subject.memory.comm();
  result = new_group({core_comm.members, core_comm.rank, subject.origin});
}

void Win_set_info(MPI_Win win, MPI_Info info) {
  windows::window& subject = window_of(win);
  adopt_hints(subject, hints_in(info));
}

void Win_get_info(MPI_Win win, MPI_Info* info_used) {
  windows::window& subject = window_of(win);
  MPI_Info& result = required(info_used, "info_used");
  const std::scoped_lock lock(subject.mutex);
  info_object used = subject.hints;
  used.set(memory_kinds_key, memory_kinds_of(subject.origin.get()));
  result = new_info(std::move(used));
}

void Win_set_name(MPI_Win win, const char* win_name) {
  windows::window& subject = window_of(win);
  const std::scoped_lock lock(subject.mutex);
  subject.name = object_name(win_name, "win_name");
  actors::identity_writer::rename(subject.memory.comm(), subject.name);
}

void Win_get_name(MPI_Win win, char* win_name, int* resultlen) {
  if (win == MPI_WIN_NULL)
    return give_text("MPI_WIN_NULL", win_name, "win_name", MPI_MAX_OBJECT_NAME, resultlen);
  windows::window& subject = window_of(win);
  const std::scoped_lock lock(subject.mutex);
  give_text(subject.name, win_name, "win_name", MPI_MAX_OBJECT_NAME, resultlen);
}

void Win_create_keyval(MPI_Win_copy_attr_function* win_copy_attr_fn,
                       MPI_Win_delete_attr_function* win_delete_attr_fn, int* win_keyval,
                       void* extra_state) {
  int& result = required(win_keyval, "win_keyval");
  result = attribute_set<MPI_Win>::create_key(win_copy_attr_fn, win_delete_attr_fn, extra_state);
}

void Win_free_keyval(int* win_keyval) {
  attribute_set<MPI_Win>::free_key(win_keyval);
}

void Win_set_attr(MPI_Win win, int win_keyval, void* attribute_val) {
  window_of(win).attributes.set(win, win_keyval, attribute_val);
}

void Win_get_attr(MPI_Win win, int win_keyval, void* attribute_val, int* flag) {
  const windows::window& subject = window_of(win);
  void*& result = required(static_cast<void**>(attribute_val), "attribute_val");
  std::optional<void*> value = windows::predefined_attribute_of(subject, win_keyval);
  if (!value) value = subject.attributes.get(win_keyval);
  required(flag, "flag") = value.has_value();
  if (value) result = *value;
}

void Win_delete_attr(MPI_Win win, int win_keyval) {
  window_of(win).attributes.erase(win, win_keyval);
}

void Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler) {
  window_of(win).errors->set_handler(errhandler);
}

void Win_get_errhandler(MPI_Win win, MPI_Errhandler* errhandler) {
  const windows::window& subject = window_of(win);
  MPI_Errhandler& result = required(errhandler, "errhandler");
  result = subject.errors->get_handler();
}

void Win_call_errhandler(MPI_Win win, int errorcode) {
  window_of(win).errors->raise(errorcode);
}

} // namespace herald::mpi
