target_sources(herald PRIVATE
  abi.cpp error_handler.cpp error_text.cpp farewell.cpp info.cpp inquiries.cpp integers.cpp lifetime.cpp
  user_errors.cpp)
