target_sources(herald PRIVATE
  error_handler.cpp error_text.cpp user_errors.cpp)
