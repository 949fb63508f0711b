herald_layer(herald_memory
  buffer.cpp cgroups.cpp counter_page.cpp cpus.cpp far_copy.cpp headroom.cpp heap_allocator.cpp
  heap_reader.cpp layout.cpp layout_walker.cpp layout_words.cpp page_reading.cpp
  registration_cache.cpp segment.cpp shared_heap.cpp text.cpp thread_fence.cpp topology.cpp
  whereabouts.cpp)
target_link_libraries(herald_memory PRIVATE PkgConfig::hwloc)
