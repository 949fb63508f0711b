target_sources(herald PRIVATE
  access.cpp aggregation.cpp converter.cpp crew.cpp file.cpp hints.cpp independent.cpp
  positions.cpp properties.cpp reads_and_writes.cpp representation.cpp shared_pointer.cpp
  storage.cpp stream.cpp view.cpp worker.cpp)
