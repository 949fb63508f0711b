target_sources(herald PRIVATE
  buffered.cpp probes.cpp receives.cpp sends.cpp)
