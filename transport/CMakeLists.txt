herald_layer(herald_transport
  bootstrap/bootstrap.cpp bootstrap/pmi_client.cpp bootstrap/pmi_wire.cpp
  self/self_transport.cpp
  shm/ring.cpp shm/shm_transport.cpp shm/socket.cpp)
target_link_libraries(herald_transport PUBLIC herald_memory fmt::fmt)
