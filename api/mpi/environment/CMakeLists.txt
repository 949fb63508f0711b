target_sources(herald PRIVATE
  abi.cpp handle_conversion.cpp inquiries.cpp)
