#define HERALD_DEFINE_SENTINELS
#include "abi_sentinels.hpp"
