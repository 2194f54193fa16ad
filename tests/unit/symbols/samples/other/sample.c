/* A second unit, whose file has the same name as the first's. */
#include "../sample.h"

volatile unsigned long sink;

void elsewhere(void)
{
    sink = sink * 7 + 1; /* @elsewhere */
}
