// generate TABLES BUILD: derives MPI's headers, modules and symbols from the tables.

#include <cstdio>
#include <stdexcept>

#include "api/mpi/abi/generator/outputs.hpp"

int main(int argc, char** argv) {
  using namespace herald::abi;
  try {
    if (argc != 3) throw std::runtime_error("usage: generate TABLES BUILD");
    const folders at{argv[1], argv[2]};
    const tables all = read_tables(at);
    write_c_interface(all, at);
    write_observers(all, at);
    write_fortran_interfaces(all, at);
    for (const target_abi abi : {target_abi::standard, target_abi::mpich, target_abi::openmpi}) {
      write_values(all, abi, at);
      write_c_symbols(all, abi, at);
      write_fortran_symbols(all, abi, at);
      write_aliases(all, abi, at);
    }
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "generate: %s\n", failure.what());
    return 1;
  }
}
