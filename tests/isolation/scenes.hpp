#pragma once

// What `isolated` can play. A rank that finds something wrong says so, and aborts the job.

#include "tests/survival/scene.hpp"

namespace herald::test::scene {

void fork_with_shared_memory();
void fork_with_untouched_memory();
void fork_with_sockets();
void fork_amid_other_threads();
void fork_and_die();

void share_memory_in_every_way();
void access_a_stopped_rank();

void outlast_a_shortage();
void share_through_a_shortage();
void suffer_a_lasting_shortage();
void exceed_descriptors_in_flight();

} // namespace herald::test::scene
