/*
 * asan_first.c
 *    Starts a preloaded AddressSanitizer before any other library's constructor.
 *
 * Left alone, it starts at the first malloc().  In Debian's server that happens
 * under a lock of gettext, which the start-up takes again, and the server hangs.
 */
extern void __asan_init(void);

__attribute__((constructor)) static void
start_sanitizer(void)
{
	__asan_init();
}
