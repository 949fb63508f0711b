# The actors' states, and the readers of what they write.
herald_layer(herald_actors
  channel/bulk_transfer.cpp channel/channel.cpp channel/flow_control.cpp channel/protocol.cpp
  channel/traffic_counters.cpp
  client/checkpoint/folder.cpp client/checkpoint/format.cpp
  kernel/actor.cpp kernel/turn.cpp
  metrics/http_endpoint.cpp metrics/http_server.cpp metrics/identity.cpp
  metrics/identity_writer.cpp metrics/inquiry_server.cpp metrics/metrics_actor.cpp
  metrics/process_facts.cpp metrics/prometheus.cpp metrics/rank_status.cpp metrics/records.cpp
  metrics/profile_file.cpp metrics/rank_socket.cpp metrics/snapshot.cpp metrics/source_lines.cpp
  metrics/trace_file.cpp
  network/connection_manager/address.cpp network/connection_manager/address_book.cpp
  network/connection_manager/connection_manager.cpp network/connection_manager/peer_endings.cpp
  network/connection_manager/peer_table.cpp
  network/transport_actor/transport_actor.cpp
  network/watch_set.cpp
  operations/collective_signature.cpp operations/communicator_table.cpp operations/context_set.cpp
  operations/group.cpp operations/member_failures.cpp operations/notifier.cpp
  operations/receipt.cpp operations/wait_snapshot.cpp
  progress/background.cpp progress/callers.cpp progress/progress_engine.cpp progress/scheduler.cpp
  progress/sleepers.cpp progress/user_steps.cpp progress/wait_meter.cpp
  protocols/checkpoint/checkpoint_actor.cpp protocols/checkpoint/in_flight_log.cpp
  protocols/collective/allgather.cpp protocols/collective/allreduce.cpp
  protocols/collective/alltoall.cpp protocols/collective/broadcast.cpp
  protocols/collective/collective_actor.cpp protocols/collective/gather.cpp
  protocols/collective/host_map.cpp protocols/collective/reduce.cpp protocols/collective/scan.cpp
  protocols/collective/schedule.cpp protocols/collective/scratch.cpp
  protocols/collective/mismatch.cpp protocols/collective/signature_query.cpp
  protocols/collective/stall_check.cpp protocols/collective/subgroup.cpp
  protocols/matching/message_store.cpp protocols/matching/posted_queue.cpp
  protocols/matching/receiver.cpp protocols/matching/receiver_extensions.cpp
  protocols/matching/request_handler.cpp protocols/matching/sender.cpp
  protocols/matching/snapshot_part.cpp protocols/matching/unexpected_queue.cpp
  protocols/partitioned/partition_actor.cpp protocols/partitioned/partitioned_receive.cpp
  protocols/partitioned/partitioned_send.cpp protocols/partitioned/partitioned_transfer.cpp
  protocols/recovery/agreement_actor.cpp protocols/recovery/agreement_message.cpp
  protocols/recovery/agreement_round.cpp protocols/recovery/collective_abort.cpp
  protocols/recovery/failure_detector.cpp protocols/recovery/recovery_filter.cpp
  protocols/recovery/revocation_actor.cpp
  protocols/rma/access.cpp protocols/rma/exposure.cpp protocols/rma/lock_queues.cpp
  protocols/rma/origin.cpp protocols/rma/origin_request.cpp protocols/rma/origin_transfers.cpp
  protocols/rma/rma_operation.cpp protocols/rma/target.cpp protocols/rma/target_request.cpp
  protocols/rma/target_serving.cpp protocols/rma/update.cpp
  protocols/rpc/call.cpp protocols/rpc/callee.cpp protocols/rpc/callee_servers.cpp
  protocols/rpc/caller.cpp protocols/rpc/caller_connections.cpp protocols/rpc/handler_metrics.cpp
  protocols/rpc/rpc_actor.cpp protocols/rpc/server.cpp protocols/rpc/server_set.cpp
  protocols/rpc/stall_watch.cpp protocols/rpc/streams.cpp protocols/rpc/transfers.cpp
  protocols/services/client_filter.cpp)
target_link_libraries(herald_actors
  PUBLIC herald_transport Boost::headers Threads::Threads
  PRIVATE PkgConfig::sodium)
herald_precompile(herald_actors
  <boost/lockfree/queue.hpp> <boost/unordered/unordered_flat_map.hpp> <fmt/format.h>)

# What runs them. It is apart so that a tool which starts no runtime need not load CAF.
herald_layer(herald_runtime
  client/checkpoint/procedure.cpp client/checkpoint/vote.cpp client/checkpoint/writer.cpp
  client/completion/completion_list.cpp client/completion/event_queue.cpp
  client/connect/leader_link.cpp client/connect/port.cpp
  client/region/part_table.cpp client/region/region.cpp client/region/region_setup.cpp
  client/region/blocking_fence.cpp client/region/region_waits.cpp
  client/shm_collective/combining_tree.cpp
  client/shm_collective/shm_collectives.cpp client/shm_collective/shm_exchange.cpp
  runtime/actor_system.cpp runtime/assembly.cpp runtime/core.cpp runtime/supervisor.cpp)
target_link_libraries(herald_runtime PUBLIC herald_actors PRIVATE herald_caf)
herald_precompile(herald_runtime <boost/unordered/unordered_flat_map.hpp> <fmt/format.h>)

# CAF's and Beast's headers are slow, and stay out of everything else's way.
set(slow_sources runtime/actor_system.cpp metrics/http_server.cpp)
set_source_files_properties(${slow_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(HERALD_SANITIZE) # Optimising them too takes far longer than the tests would gain.
  set_source_files_properties(${slow_sources} PROPERTIES COMPILE_OPTIONS -O0)
endif()
