/* OpenSHMEM asks for this header even where there are no extensions, as here. */

#include <shmem.h>
