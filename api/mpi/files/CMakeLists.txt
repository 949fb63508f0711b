target_sources(herald PRIVATE
  access.cpp aggregation.cpp converter.cpp file.cpp file_group.cpp hints.cpp independent.cpp nfs.cpp
  positions.cpp properties.cpp reads_and_writes.cpp representation.cpp shared_pointer.cpp
  storage.cpp stream.cpp view.cpp worker.cpp)
