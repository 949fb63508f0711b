target_sources(herald_transport PRIVATE bootstrap.cpp pmi_client.cpp pmi_wire.cpp)
