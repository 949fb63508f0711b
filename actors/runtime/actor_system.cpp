#include "actors/runtime/actor_system.hpp"

#include "actors/kernel/caf/release.hpp"
#include "actors/metrics/metrics_actor.hpp"
#include "actors/network/connection_manager/connection_manager.hpp"
#include "actors/network/transport_actor/transport_actor.hpp"

namespace herald::actors {
namespace {

/// A spawned actor. It gives out the port of any message that its state accepts.
template <class State, class Control = typename State::control>
struct spawned {
  typename hosted<State, Control>::handle handle;
  State* state;

  template <class Message>
  control_port<Message> at() const {
    return [target = handle](Message message) {
      hosted<State, Control>::post(target, std::move(message));
    };
  }

  template <class Message>
  port<Message> on() const {
    return port<Message>(state);
  }
};

} // namespace

/// The CAF actor system, and a reference that keeps each actor's state alive until the end.
class actor_system::host {
public:
  host(kernel& shared, network& net, const log_sink& log)
      : net_(net), boss_(spawn(std::make_unique<supervisor>(shared, log))) {
    net.count_loss = boss_.at<peer_lost>();
    net.warn = boss_.at<warning>();
  }

  host(const host&) = delete;
  host& operator=(const host&) = delete;

  ~host() {
    for (const member& each : members_) each.binding->close();
    for (const member& each : members_) each.binding->forget_resume();
    net_ = {};
  }

  control_port<stop_runtime> stop_port() const { return boss_.at<stop_runtime>(); }

  /// Spawns an actor that the supervisor monitors, and dismisses when the runtime stops.
  template <class State, class Control = typename State::control>
  spawned<State, Control> supervise(std::unique_ptr<State> state) {
    const spawned<State, Control> made = spawn<State, Control>(std::move(state));
    caf::actor_cast<hosted<supervisor>*>(boss_.handle)
        ->watch(made.handle,
                [boss = boss_.state, name = made.state->name()](const caf::error& why) {
                  boss->count_control_message();
                  boss->actor_ended(name, reason_in(why));
                });
    boss_.state->supervise(made.template at<dismissal>());
    return made;
  }

  scheduler::roles roles;

private:
  struct member {
    caf::strong_actor_ptr handle;
    turn_bound* binding;
  };

  template <class State, class Control = typename State::control>
  spawned<State, Control> spawn(std::unique_ptr<State> state) {
    State* view = state.get();
    auto handle = system_.spawn<hosted<State, Control>>(std::move(state));
    auto* self = caf::actor_cast<hosted<State, Control>*>(handle);
    members_.push_back({caf::actor_cast<caf::strong_actor_ptr>(handle), self});
    return {std::move(handle), view};
  }

  network& net_;
  sole_release check_;
  turn_system system_;
  std::vector<member> members_;
  spawned<supervisor> boss_;
};

actor_system::actor_system(const surroundings& around, core_options& options)
    : around_(around),
      bulk_{options.protocol.path,
            {around.job.place().rank, 0},
            around.progress.host().exceeded_by(1),
            around.heap},
      host_(std::make_unique<host>(around.shared, around.net, options.log)),
      stop_(host_->stop_port()) {
  const auto& [shared, net, peers, heap, progress, job] = around;
  auto& engine = add_actor<progress_engine>(net, progress.watches(),
                                            options.progress.mode == progress_mode::automatic);
  host_->roles = {port<look_for_events>(&engine), port<wait_for_events>(&engine)};

  const auto manager = host_->supervise(std::make_unique<connection_manager>(
      shared, net, peers, job, progress.watches(), options.protocol.keeps_going));
  net.connections = {manager.at<park_frame>(),       manager.at<link_ready>(),
                     manager.at<link_declined>(),    manager.at<peer_called>(),
                     manager.at<link_ended>(),       manager.at<hang_up>(),
                     manager.at<failure_reported>(), manager.at<failure_confirmed>(),
                     manager.at<self_excluded>(),    manager.at<failures_agreed>(),
                     manager.at<close_service>(),    manager.at<client_released>(),
                     manager.at<keep_link>()};

  for (configured_transport& each : std::exchange(options.transports, {})) {
    const auto index = static_cast<unsigned>(net.transports.size());
    const auto carrier = host_->supervise(std::make_unique<transport_actor>(
        shared, transport_actor::surroundings{net, progress.watches(), peers, heap}, index,
        each.info, std::move(each.mechanism)));
    net.transports.push_back({each.info, carrier.on<try_frame>(), carrier.on<post_frame>(),
                              carrier.on<poll_links>(), carrier.on<wake_up_peers>(),
                              carrier.on<descriptor_readable>(), carrier.at<dial_peer>(),
                              carrier.at<open_service>(), carrier.at<hang_up>(),
                              carrier.at<forget_peer>(), carrier.at<close_links>()});
    if (each.info.takes_clients) net.gateway = static_cast<int>(index);
  }
}

actor_system::~actor_system() = default;

std::optional<peer_id> actor_system::connect(
    const std::shared_ptr<transport::service>& side) const {
  const std::optional<peer_id> server = around_.peers.add(side);
  if (server) around_.net.transport_at(around_.net.gateway).open({side, *server});
  return server;
}

void actor_system::spawn_actor(std::unique_ptr<actor> state) {
  host_->supervise<actor, control_messages<>>(std::move(state));
}

void actor_system::spawn_protocol(std::unique_ptr<protocol> state, bool serves_clients,
                                  frame_ports frames) {
  const auto made = host_->supervise(std::move(state));
  const protocol_id id = made.state->id();
  frames.destination = made.on<find_destination>();
  frames.returned = made.on<frame_returned>();
  if (id == 0) around_.net.frames.fill(frames);
  around_.net.frames.at(id) = frames;
  around_.net.protocols.push_back({id, serves_clients, made.on<flush_frames>(),
                                   made.at<route_found>(), made.at<client_connected>(),
                                   made.at<peer_lost>(), made.at<failures_changed>()});
}

/// Ready actors run in the order of their making, so a snapshot follows the others' work.
void actor_system::start(const core_options& options, const thread_starter& start_thread,
                         const port<take_wait_snapshot>& first_stop, actor_set matchers) {
  const auto metrics = host_->supervise(std::make_unique<metrics_actor>(
      around_.shared, around_.progress.waiters(), first_stop,
      metrics_actor::setup{options.metrics, around_.job.place(), around_.progress.watches(),
                           start_thread, options.log}));
  around_.net.inquire = metrics.at<inquiry>();
  host_->roles.snapshot_taker = metrics.state;
  host_->roles.matchers = matchers;
  around_.progress.start(host_->roles);
}

} // namespace herald::actors
