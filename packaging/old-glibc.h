/* Included before each file of the archive. hypot() has a new version since glibc 2.35. */
#ifdef __aarch64__
__asm__(".symver hypot, hypot@GLIBC_2.17");
#else
__asm__(".symver hypot, hypot@GLIBC_2.2.5");
#endif
