#pragma once

#include <map>

#include "api/tools/mpiexec/event_loop.hpp"
#include "memory/os/descriptor.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {

/// Is in the name of each job that is spawned, before its number.
inline constexpr std::string_view spawned_mark = "_spawn";

/// Serves version 1 of the Process Management Interface to the ranks: a key-value store, a
/// barrier, and word of how each rank means to end. Requests of Herald's own serve spawning, and
/// tell which rank was lost first.
class pmi_server {
public:
  struct rank_state {
    bool joined = false;
    bool in_barrier = false;
    bool finalized = false;
    std::optional<int> abort_status;
    bool abort_caused_by_peer = false;
    bool has_lost_peer = false;   ///< Its link to a rank of any job has broken.
    bool is_on_other_mpi = false; ///< And it must run on Herald.
    std::string protocol_error;
  };

  /// A spawned job has its parent's address, for its ranks to ask for.
  pmi_server(unsigned size, std::optional<std::string> parent_address);

  /// Adds the next rank, and returns its end of the socket.
  memory::descriptor add(unsigned program, bool must_run_on_herald);

  /// Another end for a rank, which serves until it is closed. Empty while a process that has been
  /// that rank still runs, since then a child of that one asks.
  memory::descriptor reconnect(unsigned rank);

  void join(round& next);

  /// Handles all that a rank has sent so far.
  void catch_up(unsigned rank);

  /// The encoded order for which a rank awaits `answer_order`, if it does.
  std::optional<std::string> take_order(unsigned rank);
  void answer_order(unsigned rank, const std::optional<std::string>& refusal) const;

  unsigned program_of(unsigned rank) const { return clients_[rank].program; }
  const rank_state& of(unsigned rank) const { return clients_[rank].state; }
  bool barrier_awaited() const { return in_barrier_ != 0; }

  /// The first rank to which another's link has broken.
  std::optional<unsigned> first_lost() const { return first_lost_; }

private:
  struct client {
    memory::descriptor socket;
    unsigned program;
    bool must_run_on_herald;
    transport::pmi::line_reader requests;
    rank_state state;
    std::string order{};
    bool has_ordered = false;
    memory::descriptor first_socket{}; ///< While another serves.
    pid_t process = 0;                 ///< The last that has joined.
  };

  void read(client& from);
  std::string answer(client& from, const transport::pmi::line& request);
  void enter_barrier(client& from);
  void note_loss(client& from, const transport::pmi::line& report);

  unsigned size_;
  std::optional<std::string> parent_address_;
  std::string store_name_;
  std::map<std::string, std::string, std::less<>> store_;
  std::vector<client> clients_;
  unsigned in_barrier_ = 0;
  std::optional<unsigned> first_lost_;
  std::uint64_t first_lost_at_ = 0; ///< By the steady clock, since reports are read in any order.
};

} // namespace herald::launcher
