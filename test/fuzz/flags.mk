# For "make fuzz": clang's coverage instrumentation, and libFuzzer linked into the library.
# -Bsymbolic keeps the coverage calls from going to AddressSanitizer's empty defaults.
ifeq ($(SANITIZE),fuzz)
clang_runtime = $(shell clang -print-file-name=libclang_rt.$(1)-$(shell uname -m).$(2))
CC = clang
ASAN_LIBRARY = $(call clang_runtime,asan,so)
override CFLAGS := $(filter-out -fexcess-precision=%,$(CFLAGS)) -w -fsanitize=fuzzer-no-link
SHLIB_LINK += -Wl,-Bsymbolic $(call clang_runtime,fuzzer_no_main,a) -lstdc++
endif
