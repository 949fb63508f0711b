#pragma once

namespace herald::test {

// Each test program defines these for its own interface.
void join_job();
void leave_job();

} // namespace herald::test
