target_sources(herald PRIVATE
  caching.cpp communicator.cpp error_handlers.cpp hints.cpp)
