herald_layer(herald_memory
  buffer.cpp counter_page.cpp cpus.cpp far_copy.cpp layout.cpp layout_walker.cpp page_reading.cpp
  segment.cpp text.cpp topology.cpp whereabouts.cpp)
target_link_libraries(herald_memory PRIVATE PkgConfig::hwloc)
