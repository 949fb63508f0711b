/* A library with another MPI's soname, and nothing in it. It needs the one that has the functions,
 * which the loader therefore searches after all that the program itself is linked to. So a profiler
 * among those stays in front, though this is preloaded. */

typedef int nothing;
