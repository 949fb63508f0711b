target_sources(herald_transport PRIVATE
  address.cpp doorman.cpp handshake.cpp inquiry.cpp key.cpp link_set.cpp outgoing_call.cpp socket.cpp stream.cpp
  tcp_transport.cpp)
