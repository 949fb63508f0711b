-- A module file for Lmod: module use PREFIX/share/modulefiles && module load herald

whatis("Herald: an asynchronous messaging runtime, with MPI and OpenSHMEM")
family("mpi")

-- The installation may have been moved.
local prefix = myFileName():gsub("/share/modulefiles/herald/[^/]*$", "")

prepend_path("PATH", pathJoin(prefix, "bin"))
prepend_path("LD_LIBRARY_PATH", pathJoin(prefix, "lib"))
prepend_path("MANPATH", pathJoin(prefix, "share/man"))
prepend_path("PKG_CONFIG_PATH", pathJoin(prefix, "lib/pkgconfig"))
prepend_path("PYTHONPATH", pathJoin(prefix, "lib/herald/python"))
prepend_path("CMAKE_PREFIX_PATH", prefix)
setenv("MPI_HOME", prefix)

-- Without an empty entry, man would forget the system's pages.
append_path("MANPATH", ":")
