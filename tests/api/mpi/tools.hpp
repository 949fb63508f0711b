#pragma once

// Small tools, written as a user of MPI_T would.

#include <array>
#include <string>
#include <thread>
#include <vector>

#include <mpi.h>

#include "tests/support/catch.hpp"

#define SUCCEEDS(...) REQUIRE((__VA_ARGS__) == MPI_SUCCESS)

namespace herald::test {

using number = unsigned long long;

/// Its end frees every handle, as the last MPI_T_finalize does.
struct tools_in_use {
  tools_in_use() {
    int provided = 0;
    MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided);
  }
  tools_in_use(const tools_in_use&) = delete;
  tools_in_use& operator=(const tools_in_use&) = delete;
  ~tools_in_use() { MPI_T_finalize(); }
};

inline std::string error_text(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.data();
}

struct cvar {
  explicit cvar(const std::string& name) {
    SUCCEEDS(MPI_T_cvar_get_index(name.c_str(), &index));
    SUCCEEDS(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count));
  }

  template <class T>
  T read() const {
    T value{};
    SUCCEEDS(MPI_T_cvar_read(handle, &value));
    return value;
  }

  std::string text() const {
    std::vector<char> letters(static_cast<std::size_t>(count));
    SUCCEEDS(MPI_T_cvar_read(handle, letters.data()));
    return letters.data();
  }

  template <class T>
  int write(T value) const {
    return MPI_T_cvar_write(handle, &value);
  }

  int index = -1;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
};

inline MPI_T_pvar_session new_session() {
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  SUCCEEDS(MPI_T_pvar_session_create(&session));
  return session;
}

struct pvar {
  pvar(const char* name, int variable_class, MPI_Comm comm = MPI_COMM_NULL,
       MPI_T_pvar_session in = new_session())
      : session(in) {
    SUCCEEDS(MPI_T_pvar_get_index(name, variable_class, &index));
    SUCCEEDS(MPI_T_pvar_handle_alloc(session, index, &comm, &handle, &count));
  }

  template <class T = number>
  std::vector<T> all() const {
    std::vector<T> values(static_cast<std::size_t>(count));
    SUCCEEDS(MPI_T_pvar_read(session, handle, values.data()));
    return values;
  }

  number one() const { return all().at(0); }
  void start() const { SUCCEEDS(MPI_T_pvar_start(session, handle)); }

  MPI_T_pvar_session session;
  int index = -1;
  int count = 0;
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
};

inline std::string pvar_name(int index) {
  std::array<char, 256> name{};
  int length = name.size();
  SUCCEEDS(MPI_T_pvar_get_info(index, name.data(), &length, nullptr, nullptr, nullptr, nullptr,
                               nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
  return name.data();
}

/// Registers for one type of message event, and keeps what it hears.
struct listener {
  struct heard {
    int peer = -1;
    int collective = -1;
    std::uint64_t tag = 0;
    std::uint64_t bytes = 0;
    MPI_Count at = 0;
    std::thread::id thread;
  };

  explicit listener(const char* name, MPI_Comm comm = MPI_COMM_NULL,
                    MPI_T_event_cb_function* callback = note) {
    SUCCEEDS(MPI_T_event_get_index(name, &index));
    SUCCEEDS(MPI_T_event_handle_alloc(index, &comm, MPI_INFO_NULL, &handle));
    SUCCEEDS(MPI_T_event_register_callback(handle, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL,
                                           this, callback));
  }
  listener(const listener&) = delete;
  listener& operator=(const listener&) = delete;
  ~listener() { MPI_T_event_handle_free(handle, nullptr, nullptr); }

  static void note(MPI_T_event_instance event, MPI_T_event_registration /*handle*/,
                   MPI_T_cb_safety /*safety*/, void* self) {
    heard& made = static_cast<listener*>(self)->events.emplace_back();
    MPI_T_event_read(event, 0, &made.peer);
    MPI_T_event_read(event, 1, &made.collective);
    MPI_T_event_read(event, 2, &made.tag);
    MPI_T_event_read(event, 3, &made.bytes);
    MPI_T_event_get_timestamp(event, &made.at);
    made.thread = std::this_thread::get_id();
  }

  int index = -1;
  MPI_T_event_registration handle = nullptr;
  std::vector<heard> events;
  MPI_Count dropped = 0;
};

/// One message that this rank sends to itself, and that arrives before its receive.
inline void talk_to_self(int bytes = 1, int tag = 0) {
  std::vector<char> out(static_cast<std::size_t>(bytes)), in(out.size());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(out.data(), bytes, MPI_CHAR, 0, tag, MPI_COMM_SELF, &request);
  MPI_Probe(0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Recv(in.data(), bytes, MPI_CHAR, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

} // namespace herald::test
