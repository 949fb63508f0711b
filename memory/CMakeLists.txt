# Each folder includes only those before it.
herald_layer(herald_memory
  cpu/cache_copy.cpp cpu/thread_fence.cpp
  os/code_place.cpp os/descriptor.cpp os/fork_lock.cpp os/installed_program.cpp os/thread_slot.cpp
  encoding/run_list.cpp encoding/text.cpp
  pools/recycler.cpp
  machine/available_memory.cpp machine/cgroups.cpp machine/cpus.cpp machine/locality.cpp
  machine/topology.cpp
  layout/buffer.cpp layout/layout.cpp layout/layout_encoding.cpp layout/layout_walker.cpp
  registration/registration_cache.cpp
  fork/fork_copy.cpp fork/fork_handlers.cpp
  shared/heap_allocator.cpp shared/heap_reader.cpp shared/peer_heap.cpp shared/program_data.cpp
  shared/segment.cpp shared/shared_heap.cpp
  counters/counter_page.cpp counters/page_reading.cpp)
target_link_libraries(herald_memory PRIVATE PkgConfig::hwloc Boost::headers)
