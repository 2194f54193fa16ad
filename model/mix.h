/* A hash of two words. */
#pragma once

#include "model/trials/credit.h"

SHARED __u32 mix(__u64 a, __u64 b)
{
    return ((a * 0x9e3779b97f4a7c15ULL + b) * 0xd6e8feb86659fd93ULL) >> 32;
}
