#pragma once

// What the MPI programs in which ranks die have in common.

#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <map>
#include <thread>

#include <mpi-ext.h>

namespace herald::test::scene {

inline int rank = 0;
inline int size = 0;
inline std::string argument;

inline void die() {
  ::raise(SIGKILL);
}

inline void say(const std::string& words) {
  std::cout << words + "\n" << std::flush;
}

inline void insist(bool holds, const char* claim) {
  if (holds) return;
  say(std::string("wrong: ") + claim);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

/// Any other error is wrong.
inline bool works(int code) {
  int kind = MPI_SUCCESS;
  MPI_Error_class(code, &kind);
  if (kind != MPI_SUCCESS && kind != MPI_ERR_PROC_ABORTED) {
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    MPI_Error_string(code, text.data(), &kind);
    insist(false, text.data());
  }
  return kind == MPI_SUCCESS;
}

inline void report(int code) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  say(works(code) ? "ok" : text.c_str());
}

inline int receive_word(int from) {
  int word = 0;
  return MPI_Recv(&word, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

inline void send_word(int to) {
  MPI_Send(&rank, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
}

inline void die_after(std::chrono::microseconds delay) {
  std::thread([delay] {
    std::this_thread::sleep_for(delay);
    die();
  }).detach();
}

/// Plays the scene that the first word names. The second is its argument.
inline void play(int argc, char** argv, const std::map<std::string, void (*)()>& scenes) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  argument = argc > 2 ? argv[2] : "";
  scenes.at(argv[1])();
  insist(works(MPI_Finalize()), "finalizing");
}

} // namespace herald::test::scene
