# statsx builds with PGXS.  Sources, parts of the install script and tests are found by
# wildcard.  docs/development.md describes the targets.

EXTENSION = statsx
MODULE_big = statsx
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" statsx.control)

PG_CONFIG ?= pg_config
PG_MAJOR := $(shell $(PG_CONFIG) --version 2>/dev/null | sed 's/[^0-9]*\([0-9]*\).*/\1/')
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))

# Objects are kept per server version, so that changing PG_CONFIG needs no "make clean".
BUILD := build/$(PG_MAJOR)$(if $(SANITIZE),-sanitize-$(SANITIZE))
SOURCES := $(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c)) $(if $(filter fuzz,$(SANITIZE)),test/fuzz/driver.c)
OBJS := $(SOURCES:%.c=$(BUILD)/%.o)

INSTALL_PARTS := $(sort $(wildcard sql/install/[0-9][0-9]-*.sql))
DATA_built = build/statsx--$(EXTVERSION).sql
# In "make bench-accuracy DATA=folder", DATA is not meant for PGXS.
DATA_SETS := $(DATA)
override DATA = $(wildcard sql/install/upgrade/statsx--*--*.sql)

WARNINGS = -Wextra -Wno-unused-parameter -Wshadow -Wformat=2 -Wundef -Wstrict-prototypes \
	-Wold-style-definition -Wcast-qual -Wfloat-conversion
SANITIZERS = $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
PG_CPPFLAGS = -Isrc -isystem $(includedir_server)
PG_CFLAGS = $(WARNINGS) $(SANITIZERS)
SHLIB_LINK = -lm

REGRESS = setup $(filter-out setup,$(sort $(basename $(notdir $(wildcard sql/*.sql)))))
REGRESS_OPTS = --encoding=UTF8
ISOLATION = $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test/isolation --load-extension=statsx
EXTRA_CLEAN = build

# Nothing here gains from being inlined by the JIT compiler, so no bitcode is built.
override with_llvm = no

ifdef PGXS
include $(PGXS)
include test/harness/conda/flags.mk
include test/fuzz/flags.mk

# Every statement passes through many small functions, which are cheaper to call directly.
ifeq ($(PORTNAME),linux)
override CFLAGS += -fno-semantic-interposition -fno-plt
SHLIB_LINK += -Wl,-Bsymbolic-functions
# Not every linker can read the script, not even one that is "compatible with GNU ld".
ifneq ($(shell $(CC) $(CFLAGS) $(LDFLAGS) $(LDFLAGS_SL) -Wl,--version 2>/dev/null | grep '^GNU ld'),)
override CFLAGS += -ffunction-sections
SHLIB_LINK += -Wl,-T,src/hot.ld
$(shlib): src/hot.ld
endif
endif

$(BUILD)/%.o: %.c Makefile $(BUILD)/server
	@$(MKDIR_P) $(@D)
	$(COMPILE.c) -MMD -MP -o $@ $<

# The batch loops of a collection are written to be vectorized, or else are short.
VECTORIZED = datum/ops.o collect/compute/batch.o collect/compute/pass.o sketch/counter.o sketch/hll.o
$(VECTORIZED:%=$(BUILD)/src/%): override CFLAGS += $(CFLAGS_VECTORIZE) $(CFLAGS_UNROLL_LOOPS)

-include $(wildcard $(OBJS:.o=.d) $(BUILD)/test/*/*.d)

# Writes $(1) to the target, which stays untouched while it already says so.
note = $(MKDIR_P) $(@D) && echo $(1) | cmp -s - $@ || echo $(1) >$@

# Another installation or minor release of the same major version has other headers.
$(BUILD)/server: FORCE
	@$(call note,$(includedir_server) $(VERSION))

# The list changes when a file is removed, or another major version is chosen.
build/inputs: FORCE
	@$(call note,$(OBJS) $(INSTALL_PARTS))

$(shlib): build/inputs

$(DATA_built): $(INSTALL_PARTS) build/inputs
	awk 'FNR == 1 && NR > 1 { print "" } { print }' $(INSTALL_PARTS) </dev/null >$@

.PHONY: FORCE
else
all install installcheck:
	$(error "$(PG_CONFIG)" leads to no PGXS: install PostgreSQL's server headers, or set PG_CONFIG)
endif

include test/targets.mk
