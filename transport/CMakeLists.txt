herald_layer(herald_transport
  host_scope.cpp ip_address.cpp secret_key.cpp
  control/control_links.cpp self/self_transport.cpp
  shm/fd_message.cpp shm/inbox.cpp shm/link_set.cpp shm/link_setup.cpp
  shm/receiver.cpp shm/ring.cpp shm/segment_relay.cpp shm/sender.cpp shm/shm_transport.cpp
  shm/socket.cpp)
target_link_libraries(herald_transport PUBLIC herald_memory Boost::headers fmt::fmt PRIVATE PkgConfig::sodium)
target_include_directories(herald_transport SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})
herald_precompile(herald_transport <fmt/format.h>)
add_subdirectory(bootstrap)
add_subdirectory(ofi)
add_subdirectory(tcp)
add_subdirectory(verbs)
