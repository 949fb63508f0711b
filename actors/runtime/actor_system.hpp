#pragma once

#include <memory>

#include "actors/channel/protocol.hpp"
#include "actors/operations/snapshot_draft.hpp"
#include "actors/progress/scheduler.hpp"
#include "actors/runtime/core_options.hpp"
#include "actors/runtime/supervisor.hpp"

namespace herald::actors {

/// One runtime's actors, spawned in a CAF actor system of their own and entered in its `network`.
/// It knows the actors below the protocols. assembly.cpp adds those.
class actor_system {
public:
  struct surroundings {
    kernel& shared;
    network& net;
    peer_table& peers;
    memory::shared_heap& heap;
    scheduler& progress;
    transport::bootstrap& job;
  };

  /// Spawns the supervisor, the progress engine, the connection manager and the transport actors.
  /// Takes the transports out of `options`.
  actor_system(const surroundings& around, core_options& options);
  actor_system(const actor_system&) = delete;
  actor_system& operator=(const actor_system&) = delete;
  ~actor_system();

  const transport::job_place& place() const { return around_.job.place(); }
  scheduler& progress() const { return around_.progress; }

  const network& net() const { return around_.net; }

  /// Starts to call a service, and returns its id. Any thread may call this.
  std::optional<peer_id> connect(const std::shared_ptr<transport::service>& side) const;

  /// The id that the next protocol will get. All ranks add theirs in the same order.
  protocol_id next_id() const { return static_cast<protocol_id>(around_.net.protocols.size()); }

  /// Adds a protocol. Its constructor gets a `protocol_setup`, and then `arguments`.
  template <class Protocol, class... Arguments>
  Protocol& add_protocol(std::string name, const channel::setup& frames, Arguments&&... arguments) {
    auto state =
        std::make_unique<Protocol>(protocol_setup{std::move(name), around_.shared, around_.net,
                                                  around_.peers, next_id(), frames, bulk_},
                                   std::forward<Arguments>(arguments)...);
    Protocol* const made = state.get();
    spawn_protocol(std::move(state), frames.serves_clients,
                   {port<frame_arrived>(made), port<burst_arrived>(made), {}, {}});
    return *made;
  }

  /// Adds an actor that has no frames and no control messages.
  template <class State, class... Arguments>
  State& add_actor(Arguments&&... arguments) {
    auto state = std::make_unique<State>(around_.shared, std::forward<Arguments>(arguments)...);
    State& made = *state;
    spawn_actor(std::move(state));
    return made;
  }

  /// Adds the metrics actor, and lets the scheduler start. Its snapshots go to `first_stop`, and
  /// describe the `matchers`.
  void start(const core_options& options, const thread_starter& start_thread,
             const port<take_wait_snapshot>& first_stop, actor_set matchers);

  /// Has all actors end. The runtime has halted once they have.
  void stop() const { stop_({}); }

private:
  class host;

  void spawn_protocol(std::unique_ptr<protocol> state, bool serves_clients, frame_ports frames);
  void spawn_actor(std::unique_ptr<actor> state);

  const surroundings around_;
  const bulk_transfer::setup bulk_;
  std::unique_ptr<host> host_;
  control_port<stop_runtime> stop_;
};

} // namespace herald::actors
