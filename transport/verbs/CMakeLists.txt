target_sources(herald_transport PRIVATE
  buffers.cpp completion_queues.cpp connection.cpp datagram_endpoint.cpp datagram_queue_pair.cpp
  datagram_stream.cpp frame_carrier.cpp library.cpp link.cpp link_copies.cpp link_datagrams.cpp link_setup.cpp
  memory_domain.cpp memory_windows.cpp message_queue_pair.cpp port_choice.cpp port_discovery.cpp
  queue_pair.cpp rail.cpp rdma_queue_pair.cpp receive_queue.cpp reliable_queue_pair.cpp route.cpp
  setup_messages.cpp verbs_transport.cpp)

# Only the headers: libibverbs is loaded at run time, so that one build runs where it is absent.
pkg_check_modules(ibverbs REQUIRED libibverbs)
target_include_directories(herald_transport SYSTEM PRIVATE ${ibverbs_INCLUDE_DIRS})
