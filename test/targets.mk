# Targets for developers.  They must work before PostgreSQL is installed, so each is a script
# that installs what it lacks and then calls make again for the build.

export PG_CONFIG SANITIZE

SUITES = test-unit test-regress test-isolation test-tap test-docs

.PHONY: test $(SUITES) accept lint format server server-stop psql unit-programs
.PHONY: demo bench bench-accuracy cases
.PHONY: dist deb test-packages test-upgrade test-pg-upgrade test-core stress fuzz

test:
	@test/harness/run-tests.sh all

$(SUITES): test-%:
	@test/harness/run-tests.sh $* $(T)

accept:
	@test/harness/run-tests.sh accept $(T)

lint:
	@test/harness/lint.sh $(FILES)

format:
	@test/harness/lint.sh --fix $(FILES)

server:
	@test/harness/server.sh start

server-stop:
	@test/harness/server.sh stop

psql:
	@test/harness/server.sh psql

demo:
	@test/demo/run.sh $(S)

bench:
	@test/bench/run.sh $(B)

bench-accuracy:
	@test/bench/accuracy.sh $(DATA_SETS)

cases:
	@test/bench/cases.sh $(CASES)

dist deb:
	@test/package/build.sh $@

test-packages:
	@test/package/check.sh $(T)

test-upgrade:
	@test/upgrade/run.sh extension $(FROM)

test-pg-upgrade:
	@test/upgrade/run.sh server $(OLD_PG_CONFIG)

test-core:
	@test/harness/core-regress.sh $(SOURCE)

stress:
	@test/stress/run.sh $(T)

fuzz:
	@SANITIZE=fuzz test/fuzz/run.sh $(T)

# Unit tests link the folders that need no server.
PURE_OBJS = $(filter $(BUILD)/src/sketch/% $(BUILD)/src/policy/%,$(OBJS))
UNIT_TESTS = $(or $(T),$(basename $(notdir $(wildcard test/unit/*.c))))

unit-programs: $(UNIT_TESTS:%=$(BUILD)/unit/%)

$(BUILD)/unit/%: $(BUILD)/test/unit/%.o $(PURE_OBJS)
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS) -o $@ $^ -lcmocka -lm

ASAN_LIBRARY ?= $(shell $(CC) -print-file-name=libasan.so)

# For the scripts: "make print-BUILD".
print-%:
	@echo '$($*)'
