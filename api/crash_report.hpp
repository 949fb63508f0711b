#pragma once

namespace herald {

/// Has a fault or an abort print this rank's backtrace, and then take its usual course. A signal
/// that the program handles or ignores is left alone.
void report_crashes(unsigned rank);

} // namespace herald
