target_sources(herald PRIVATE
  accumulates.cpp arithmetic.cpp epochs.cpp memory.cpp properties.cpp pscw_messages.cpp
  puts_and_gets.cpp shared_block.cpp synchronization.cpp window.cpp)
