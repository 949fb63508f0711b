/* Where programs looked for the header before OpenSHMEM 1.1. */

#include <shmemx.h>
