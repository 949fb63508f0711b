// An MPI program for isolation_test.cpp: isolated SCENE [ARGUMENT]

#include "tests/isolation/scenes.hpp"

int main(int argc, char** argv) {
  using namespace herald::test::scene;
  play(argc, argv,
       {{"fork_memory", fork_with_shared_memory},
        {"fork_untouched", fork_with_untouched_memory},
        {"fork_sockets", fork_with_sockets},
        {"fork_threads", fork_amid_other_threads},
        {"fork_die", fork_and_die},
        {"share", share_memory_in_every_way},
        {"stopped", access_a_stopped_rank},
        {"outlast", outlast_a_shortage},
        {"share_short", share_through_a_shortage},
        {"suffer", suffer_a_lasting_shortage},
        {"in_flight", exceed_descriptors_in_flight}});
}
