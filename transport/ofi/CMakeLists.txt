target_sources(herald_transport PRIVATE
  copies.cpp endpoint.cpp frame_reader.cpp frame_writer.cpp library.cpp link.cpp message_buffers.cpp
  ofi_transport.cpp provider_choice.cpp watcher.cpp)

# Only the headers: libfabric is loaded at run time, so that one build runs where it is absent.
pkg_check_modules(fabric REQUIRED libfabric)
target_include_directories(herald_transport SYSTEM PRIVATE ${fabric_INCLUDE_DIRS})
