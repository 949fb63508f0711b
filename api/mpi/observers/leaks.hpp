#pragma once

// The requests and handles that the program has made, and has yet to complete or free.
// Any thread may call these.

#include "api/mpi/observers/call_site.hpp"

namespace herald::mpi::observers {

enum class handle_kind { Comm, Datatype, File, Group, Info, Op, Request, Session, Win };

/// A request `is_active` until a wait or a test has completed it.
void note_made(handle_kind kind, std::uintptr_t handle, const call_site& site,
               bool is_active = false);
void note_freed(handle_kind kind, std::uintptr_t handle);

/// Does nothing while a session is open.
void report_leaks();

} // namespace herald::mpi::observers
