/* Criterion gives each test a process, in which its libgit2 would parse all of the host's certificates. Under
 * ASan, that takes longer than most tests do. */
int mbedtls_x509_crt_parse_file(void *chain, const char *path)
{
    (void)chain;
    (void)path;
    return 0;
}
