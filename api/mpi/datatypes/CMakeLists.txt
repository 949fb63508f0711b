target_sources(herald PRIVATE
  datatype.cpp packing.cpp predefined_types.cpp)
