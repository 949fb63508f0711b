target_sources(herald PRIVATE
  array_section.cpp constructors.cpp contents.cpp datatype.cpp definition.cpp external32.cpp
  geometry.cpp packing.cpp predefined_types.cpp unnamed_types.cpp)
