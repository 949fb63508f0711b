target_sources(herald PRIVATE
  accesses.cpp arithmetic.cpp epochs.cpp memory.cpp properties.cpp shared_block.cpp
  signal_set.cpp synchronization.cpp window.cpp)
