target_sources(herald PRIVATE
  categories.cpp control_variables.cpp counter_readings.cpp enumerations.cpp event_callbacks.cpp
  event_types.cpp interface.cpp performance_variables.cpp pvar_handle.cpp registrations.cpp
  sessions.cpp)
