target_sources(herald PRIVATE
  buffered.cpp partitioned.cpp probes.cpp receives.cpp sends.cpp)
