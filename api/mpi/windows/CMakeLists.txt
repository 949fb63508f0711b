target_sources(herald PRIVATE
  accumulates.cpp arithmetic.cpp epochs.cpp memory.cpp properties.cpp puts_and_gets.cpp
  shared_block.cpp signal_set.cpp synchronization.cpp window.cpp)
