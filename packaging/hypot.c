/* Linked into the archive's programs, since the C library's own hypot() would need glibc 2.35. */
#include <math.h>

double hypot(double x, double y)
{
    return (double)hypotl(x, y);
}
