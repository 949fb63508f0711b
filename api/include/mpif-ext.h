!     Source for Open MPI includes this for ULFM. Here mpif.h has that.
