target_sources(herald_transport PRIVATE
  acceptor.cpp connector.cpp handshake.cpp inquiry.cpp interfaces.cpp link_set.cpp socket.cpp
  stream.cpp tcp_transport.cpp tls_context.cpp tls_session.cpp)
