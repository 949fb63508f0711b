target_sources(herald PRIVATE
  categories.cpp control_variables.cpp enumerations.cpp event_types.cpp interface.cpp meter.cpp
  performance_variables.cpp raising.cpp readings.cpp registrations.cpp sessions.cpp)
