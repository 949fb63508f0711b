#pragma once

#include <map>

#include "api/tools/mpiexec/event_loop.hpp"
#include "memory/descriptor.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {

/// Is in the name of each job that is spawned, before its number.
inline constexpr std::string_view spawned_mark = "_spawn";

/// Serves version 1 of the Process Management Interface to the ranks: a key-value store, a
/// barrier, and word of how each rank means to end. Requests of Herald's own serve spawning.
class pmi_server {
public:
  struct standing {
    bool joined = false;
    bool in_barrier = false;
    bool finalized = false;
    std::optional<int> abort_status;
    bool abort_caused_by_peer = false;
    std::string protocol_error;
  };

  /// A job that is spawned has an invitation from its parent.
  pmi_server(unsigned size, std::optional<std::string> invitation);

  /// Adds the next rank, and returns its end of the socket.
  memory::descriptor add(unsigned program);

  void join(round& next);

  /// Handles all that a rank has sent so far.
  void catch_up(unsigned rank);

  /// The encoded order for which a rank awaits `answer_order`, if it does.
  std::optional<std::string> take_order(unsigned rank);
  void answer_order(unsigned rank, const std::optional<std::string>& refusal) const;

  unsigned program_of(unsigned rank) const { return clients_[rank].program; }
  const standing& of(unsigned rank) const { return clients_[rank].state; }
  bool barrier_awaited() const { return in_barrier_ != 0; }

private:
  struct client {
    memory::descriptor socket;
    unsigned program;
    transport::pmi::line_reader requests;
    standing state;
    std::string order{};
    bool has_ordered = false;
  };

  void read(client& from);
  std::string answer(client& from, const transport::pmi::line& request);
  void enter_barrier(client& from);

  unsigned size_;
  std::optional<std::string> invitation_;
  std::string store_name_;
  std::map<std::string, std::string, std::less<>> store_;
  std::vector<client> clients_;
  unsigned in_barrier_ = 0;
};

} // namespace herald::launcher
