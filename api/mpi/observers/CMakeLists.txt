target_sources(herald PRIVATE
  buffers_in_flight.cpp call_site.cpp findings.cpp leaks.cpp observed_call.cpp
  observed_transfer.cpp type_check.cpp type_signature.cpp)
