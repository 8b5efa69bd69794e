# conda-forge's PGXS describes the machine that built it: a compiler that is not installed, a
# warning that needs gcc 14, and (in 18) a C library that still has <xlocale.h>.
ifneq ($(wildcard $(bindir)/../conda-meta),)
CC = gcc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
override CPPFLAGS += -idirafter test/harness/conda
endif
