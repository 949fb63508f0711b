// Making and freeing windows.

#include "api/mpi/windows/window.hpp"

#include "api/mpi/collectives/run_schedule.hpp"
#include "api/mpi/errors/boundary.hpp"
#include "api/mpi/windows/arithmetic.hpp"

namespace herald::mpi {
namespace windows {
namespace {

using part_source = actors::part_options::source;

actors::part_options part_of(part_source from, void* base, MPI_Aint size, MPI_Aint disp_unit) {
  if (size < 0) fail(MPI_ERR_SIZE, "size is {}, but must not be negative", size);
  if (disp_unit <= 0) fail(MPI_ERR_DISP, "disp_unit is {}, but must be positive", disp_unit);
  return {.from = from,
          .data = static_cast<std::byte*>(base),
          .bytes = static_cast<std::size_t>(size),
          .locks = 1,
          .unit = static_cast<std::uint64_t>(disp_unit),
          .find_arithmetic = find_arithmetic};
}

window& make_window(const communicator& parent, int flavor, const actors::part_options& own,
                    const info_object& hints, MPI_Win& result,
                    std::optional<shared_block> block = {}) {
  const auto [handle, made] =
      open_windows.add(std::make_unique<window>(parent, flavor, own, std::move(block)));
  adopt_hints(*made, hints);
  result = made->errors->handle = handle;
  return *made;
}

void allocate_window(int flavor, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                     void* baseptr, MPI_Win* win) {
  const communicator& parent = intracomm_of(comm);
  void*& base = required(static_cast<void**>(baseptr), "baseptr");
  MPI_Win& result = required(win, "win");
  const info_object hints = hints_in(info);
  actors::part_options own = part_of(part_source::allocated, nullptr, size, disp_unit);
  own.alignment = alignment_in(hints);
  std::optional<shared_block> block;
  if (flavor == MPI_WIN_FLAVOR_SHARED) {
    const std::string* apart = hints.find("alloc_shared_noncontig");
    block.emplace(parent.core_comm, own.bytes, apart != nullptr && *apart == "true");
    own.from = part_source::registered;
    own.data = block->part(parent.core_comm.rank);
  }
  base = make_window(parent, flavor, own, hints, result, std::move(block)).base;
}

window& dynamic_window_of(MPI_Win handle) {
  window& found = window_of(handle);
  if (found.flavor != MPI_WIN_FLAVOR_DYNAMIC)
    fail(MPI_ERR_RMA_FLAVOR, "win was not made by MPI_Win_create_dynamic");
  return found;
}

} // namespace

constinit handle_table<MPI_Win, std::unique_ptr<window>> open_windows;

window::window(const communicator& parent, int how_made, const actors::part_options& own,
               std::optional<shared_block> block)
    : shared(std::move(block)),
      memory(core(), parent.core_comm, own),
      flavor(how_made),
      bytes(static_cast<MPI_Aint>(own.bytes)),
      disp_unit(or_undefined<int>(own.unit)),
      origin(parent.origin) {
  perform(memory.introductions());
  check(memory.open("a window"));
  base = *memory.address_of(parent.core_comm.rank);
}

} // namespace windows

handle_hold hold(MPI_Win handle) {
  return windows::open_windows.hold(handle);
}

std::shared_ptr<error_owner> error_owner_of(MPI_Win handle) {
  if (const auto* found = windows::open_windows.find(handle)) return (*found)->errors;
  return error_owner_of(MPI_COMM_NULL);
}

void close_windows() {
  windows::open_windows.clear();
}

void Win_create(void* base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                MPI_Win* win) {
  const communicator& parent = intracomm_of(comm);
  MPI_Win& result = required(win, "win");
  const auto own = windows::part_of(windows::part_source::registered, base, size, disp_unit);
  windows::make_window(parent, MPI_WIN_FLAVOR_CREATE, own, hints_in(info), result);
}

void Win_allocate(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr,
                  MPI_Win* win) {
  windows::allocate_window(MPI_WIN_FLAVOR_ALLOCATE, size, disp_unit, info, comm, baseptr, win);
}

void Win_allocate_shared(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                         void* baseptr, MPI_Win* win) {
  windows::allocate_window(MPI_WIN_FLAVOR_SHARED, size, disp_unit, info, comm, baseptr, win);
}

void Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  const communicator& parent = intracomm_of(comm);
  MPI_Win& result = required(win, "win");
  const auto own = windows::part_of(windows::part_source::dynamic, MPI_BOTTOM, 0, 1);
  windows::make_window(parent, MPI_WIN_FLAVOR_DYNAMIC, own, hints_in(info), result);
}

void Win_attach(MPI_Win win, void* base, MPI_Aint size) {
  windows::window& subject = windows::dynamic_window_of(win);
  if (size < 0) fail(MPI_ERR_SIZE, "size is {}, but must not be negative", size);
  if (!subject.memory.attach(base, static_cast<std::size_t>(size)))
    fail(MPI_ERR_RMA_ATTACH, "these {} bytes overlap memory that is attached already", size);
}

void Win_detach(MPI_Win win, const void* base) {
  if (!windows::dynamic_window_of(win).memory.detach(current_call, base))
    fail(MPI_ERR_RMA_ATTACH, "base is not the start of any memory that is attached");
}

void Win_free(MPI_Win* win) {
  MPI_Win& handle = required(win, "win");
  windows::window& subject = windows::window_of(handle);
  under_handler_of(std::shared_ptr(subject.errors), [&] {
    subject.sync.require_none_but_fences();
    subject.attributes.clear(handle);
    const handle_hold leaving = hold(handle);
    windows::open_windows.remove(std::exchange(handle, MPI_WIN_NULL));
    subject.sync.fence(MPI_MODE_NOSUCCEED);
  });
}

} // namespace herald::mpi
