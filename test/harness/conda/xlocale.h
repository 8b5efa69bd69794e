/* glibc 2.26 folded this header into <locale.h>; conda-forge's PostgreSQL 18 still asks for it. */
#include <locale.h>
