target_sources(herald PRIVATE
  attribute_set.cpp)
