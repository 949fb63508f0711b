target_sources(herald_transport PRIVATE
  adapters.cpp buffers.cpp completion_queues.cpp control_links.cpp frame_pair.cpp library.cpp link.cpp
  link_setup.cpp port_choice.cpp queue_pair.cpp rail.cpp receive_queue.cpp records.cpp strand.cpp
  survey.cpp verbs_transport.cpp)

# Only the headers: libibverbs is loaded at run time, so that one build runs where it is absent.
pkg_check_modules(ibverbs REQUIRED libibverbs)
target_include_directories(herald_transport SYSTEM PRIVATE ${ibverbs_INCLUDE_DIRS})
