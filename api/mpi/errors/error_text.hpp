#pragma once

#include <string>

namespace herald::mpi {

/// The name of an error class's constant, or the number and text of any other code.
std::string name_of_error(int code);

/// The value of the attribute MPI_LASTUSEDCODE.
const int& last_used_error_class();

/// Keeps a message for MPI_Error_string. A call returns its plain error class, because much code
/// compares against those, so the detail is that of the thread's latest error of that class.
void remember_error(int error_class, std::string text);

} // namespace herald::mpi
