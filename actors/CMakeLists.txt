herald_layer(herald_actors
  core.cpp
  caf/cast.cpp
  checkpoint/folder.cpp checkpoint/format.cpp checkpoint/keeper.cpp checkpoint/poll.cpp
  checkpoint/wave.cpp
  collective/allgather.cpp collective/allreduce.cpp collective/alltoall.cpp collective/broadcast.cpp
  collective/chore_list.cpp collective/circle.cpp collective/collective_actor.cpp
  collective/gather.cpp collective/host_map.cpp collective/reduce.cpp collective/scan.cpp
  collective/schedule.cpp collective/scratch.cpp collective/shortcuts.cpp
  collective/whiteboard.cpp
  completion/completion_list.cpp completion/event_queue.cpp
  connection_manager/card.cpp connection_manager/connection_manager.cpp
  connection_manager/address_book.cpp connection_manager/roster.cpp
  data_client/data_client.cpp data_client/leg.cpp
  data_server/data_server.cpp data_server/lock_keeper.cpp data_server/request.cpp
  meeting/line.cpp meeting/meeting_point.cpp
  metrics/http_endpoint.cpp metrics/http_request.cpp metrics/http_server.cpp metrics/prometheus.cpp
  metrics/identity.cpp metrics/metrics_actor.cpp metrics/nameplate.cpp metrics/process_facts.cpp
  metrics/inquiry_desk.cpp metrics/records.cpp metrics/sighting.cpp metrics/sign_of_life.cpp
  metrics/snapshot.cpp metrics/survey.cpp
  one_sided/access.cpp one_sided/exposure.cpp one_sided/region.cpp
  one_sided/region_setup.cpp one_sided/trip.cpp one_sided/update.cpp
  partitions/partition_actor.cpp partitions/partitioned_receive.cpp partitions/partitioned_send.cpp
  partitions/partitioned_transfer.cpp
  progress_engine/background.cpp progress_engine/callers.cpp progress_engine/progress_engine.cpp
  progress_engine/sleepers.cpp progress_engine/wait_meter.cpp progress_engine/watch_set.cpp
  recovery/agreement_actor.cpp recovery/motion.cpp recovery/sitting.cpp recovery/standing.cpp
  request_handler/creditor.cpp request_handler/fetcher.cpp request_handler/guest_desk.cpp
  request_handler/ledger.cpp request_handler/message_store.cpp request_handler/notifier.cpp
  request_handler/lookout.cpp request_handler/outlet.cpp request_handler/posted_table.cpp
  request_handler/receiver.cpp request_handler/receiver_detention.cpp
  request_handler/receiver_failures.cpp request_handler/receiver_services.cpp
  request_handler/recorder.cpp
  request_handler/request_handler.cpp request_handler/request_handler_failures.cpp
  request_handler/sender.cpp request_handler/surveyor.cpp
  request_handler/unexpected_table.cpp request_handler/vigil.cpp
  supervisor/supervisor.cpp
  transport_actor/transport_actor.cpp
  turn/actor.cpp turn/turn.cpp)
target_link_libraries(herald_actors
  PUBLIC herald_transport Boost::headers Threads::Threads
  PRIVATE ${HERALD_CAF_LIBRARY} PkgConfig::sodium)

# CAF's headers are slow, and stay out of everything else's way.
set_source_files_properties(caf/cast.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(HERALD_SANITIZE) # Optimising them too takes far longer than the tests would gain.
  set_source_files_properties(caf/cast.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
