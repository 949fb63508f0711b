#include "actors/caf/cast.hpp"

#include "actors/caf/hosted.hpp"
#include "actors/collective/collective_actor.hpp"
#include "actors/connection_manager/connection_manager.hpp"
#include "actors/data_client/data_client.hpp"
#include "actors/data_server/data_server.hpp"
#include "actors/metrics/metrics_actor.hpp"
#include "actors/partitions/partition_actor.hpp"
#include "actors/progress_engine/progress_engine.hpp"
#include "actors/recovery/agreement_actor.hpp"
#include "actors/request_handler/request_handler.hpp"
#include "actors/supervisor/supervisor.hpp"
#include "actors/transport_actor/transport_actor.hpp"

namespace herald::actors {
namespace {

/// A spawned actor. It gives out the address of any letter, and the port of any data message,
/// that its state accepts.
template <class State>
struct role {
  typename hosted<State>::actor_hdl handle;
  State* state;

  template <class Letter>
  address<Letter> at() const {
    return [target = handle](Letter letter) {
      caf::anon_send(target, sealed<Letter>{std::move(letter)});
    };
  }

  template <class Message>
  port<Message> on() const {
    return port<Message>(state);
  }
};

std::string reason_in(const caf::error& error) {
  if (!error || error == caf::exit_reason::normal) return {};
  const caf::message& context = error.context();
  return context.match_elements<std::string>() ? context.get_as<std::string>(0) : to_string(error);
}

} // namespace

/// The actor system, and a reference that keeps each actor's state alive until the end.
class cast::stage {
public:
  explicit stage(directory& actors) : actors_(actors) {}
  stage(const stage&) = delete;
  stage& operator=(const stage&) = delete;

  ~stage() {
    for (const member& each : members_) each.binding->close();
    for (const member& each : members_) each.binding->forget_resume();
    actors_ = {};
  }

  template <class State, class... Arguments>
  role<State> spawn(Arguments&&... arguments) {
    auto state = std::make_unique<State>(std::forward<Arguments>(arguments)...);
    State* view = state.get();
    const logger_loan loan;
    auto handle = system_->spawn<hosted<State>, caf::lazy_init>(std::move(state));
    auto* self = caf::actor_cast<hosted<State>*>(handle);
    members_.push_back({caf::actor_cast<caf::strong_actor_ptr>(handle), self, view});
    return {std::move(handle), view};
  }

  /// Has the supervisor monitor an actor, and dismiss it when the runtime stops.
  template <class State>
  void employ(const role<supervisor>& boss, const role<State>& worker) {
    caf::actor_cast<hosted<supervisor>*>(boss.handle)->monitor(worker.handle);
    actors_.staff.push_back(worker.template at<dismissal>());
  }

  void report_ends_to(const role<supervisor>& boss) {
    caf::actor_cast<hosted<supervisor>*>(boss.handle)
        ->set_down_handler([this, state = boss.state](caf::down_msg& notice) {
          for (const member& each : members_) {
            if (each.handle->id() != notice.source.id()) continue;
            state->count_letter();
            state->actor_ended(each.state->name(), reason_in(notice.reason));
          }
        });
  }

private:
  struct member {
    caf::strong_actor_ptr handle;
    turn_bound* binding;
    const actor* state;
  };

  directory& actors_;
  turn_system system_;
  std::vector<member> members_;
};

cast::cast(board& notices, directory& actors, core_options& options, transport::bootstrap& job,
           const thread_starter& start_thread)
    : stage_(std::make_unique<stage>(actors)) {
  const transport::job_place& place = job.place();
  const crowding host{place.ranks_on_host, memory::usable_cpus(place.host_cpus)};

  const auto boss = stage_->spawn<supervisor>(notices, actors, options.log);
  actors.supervisor = {boss.at<peer_lost>(), boss.at<stop_runtime>(), boss.at<warning>(),
                       boss.at<rank_failed>()};
  stage_->report_ends_to(boss);

  const auto engine = stage_->spawn<progress_engine>(notices, actors, options.progress, host);
  engine_ = engine.state;

  const auto connections = stage_->spawn<connection_manager>(notices, actors, job);
  actors.connections = {connections.at<park_frame>(),    connections.at<link_ready>(),
                        connections.at<link_declined>(), connections.at<peer_called>(),
                        connections.at<peer_lost>(),     connections.at<hang_up>(),
                        connections.at<forget_peer>()};
  stage_->employ(boss, connections);

  const auto requests = stage_->spawn<request_handler>(
      notices, actors, options.protocol,
      request_handler::job_facts{{place.rank, 0}, place.size, host.exceeded_by(1)},
      alarm_clock{options.time, &engine_->watches()});
  actors.requests = {requests.on<start_operation>(),  requests.on<cancel_operation>(),
                     requests.on<set_deadline>(),     requests.on<watch_operation>(),
                     requests.on<recall_listener>(),  requests.on<finish_operation>(),
                     requests.on<alarm_rang>(),       requests.on<frame_arrived>(),
                     requests.on<burst_arrived>(),    requests.on<find_destination>(),
                     requests.on<frame_returned>(),   requests.on<take_survey>(),
                     requests.on<operation_done>(),   requests.at<route_found>(),
                     requests.at<peer_lost>(),        requests.at<close_service>(),
                     requests.at<announce_failures>()};
  stage_->employ(boss, requests);

  for (offered_transport& each : std::exchange(options.transports, {})) {
    const auto index = static_cast<unsigned>(actors.transports.size());
    const auto carrier = stage_->spawn<transport_actor>(notices, actors, engine_->watches(), index,
                                                        each.offer, std::move(each.mechanism));
    actors.transports.push_back({each.offer, carrier.on<try_frame>(), carrier.on<post_frame>(),
                                 carrier.on<poll_links>(), carrier.on<chase_peers>(),
                                 carrier.on<descriptor_readable>(), carrier.at<dial_peer>(),
                                 carrier.at<open_service>(), carrier.at<hang_up>(),
                                 carrier.at<forget_peer>(), carrier.at<close_links>()});
    if (each.offer.takes_guests) actors.gateway = static_cast<int>(index);
    stage_->employ(boss, carrier);
  }

  const auto collectives = stage_->spawn<collective_actor>(notices, actors);
  actors.collectives = {collectives.on<run_schedule>(), collectives.on<operation_done>(),
                        collectives.on<take_survey>()};
  stage_->employ(boss, collectives);

  const auto partitions = stage_->spawn<partition_actor>(notices, actors);
  actors.partitions = {partitions.on<open_partitioned>(), partitions.on<start_round>(),
                       partitions.on<partitions_ready>(), partitions.on<operation_done>()};
  stage_->employ(boss, partitions);

  const auto client = stage_->spawn<data_client>(notices, actors);
  actors.data_client = {client.on<start_trip>(), client.on<operation_done>()};
  stage_->employ(boss, client);

  const auto server = stage_->spawn<data_server>(notices, actors, peer_id{place.rank, 0});
  actors.data_server = {server.on<expose_part>(),    server.on<conceal_part>(),
                        server.on<drain_part>(),     server.on<request_came>(),
                        server.on<operation_done>(), server.at<rank_failed>()};
  stage_->employ(boss, server);

  const auto agreements = stage_->spawn<agreement_actor>(notices, actors);
  actors.agreements = {agreements.on<start_agreement>(), agreements.on<request_came>(),
                       agreements.on<operation_done>(), agreements.at<peer_lost>()};
  stage_->employ(boss, agreements);

  // Ready actors run in the order of their making, so a survey follows the others' work.
  const auto metrics =
      stage_->spawn<metrics_actor>(notices, actors, options, place.job, start_thread);
  actors.metrics = {metrics.state, metrics.at<inquiry>()};
  stage_->employ(boss, metrics);

  stage_->employ(boss, engine);
  engine_->start();
}

cast::~cast() = default;

} // namespace herald::actors
