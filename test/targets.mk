# Targets for developers.  They must work before PostgreSQL is installed, so each is a script
# that installs what it lacks and then calls make again for the build.

export PG_CONFIG SANITIZE

SUITES = test-unit test-regress test-isolation test-tap

.PHONY: test $(SUITES) accept lint format server server-stop psql unit-programs
.PHONY: demo bench bench-accuracy cases

test:
	+@test/harness/run-tests.sh all

$(SUITES): test-%:
	+@test/harness/run-tests.sh $* $(T)

accept:
	@test/harness/run-tests.sh accept $(T)

lint:
	+@test/harness/lint.sh $(FILES)

format:
	@test/harness/lint.sh --fix $(FILES)

server:
	+@test/harness/server.sh start

server-stop:
	@test/harness/server.sh stop

psql:
	@test/harness/server.sh psql

demo:
	+@test/demo/run.sh $(S)

bench:
	+@test/bench/run.sh $(B)

bench-accuracy:
	+@test/bench/accuracy.sh $(DATA_SETS)

cases:
	+@test/bench/cases.sh $(CASES)

# Unit tests link the folders that need no server.
PURE_OBJS = $(filter $(BUILD)/src/sketch/% $(BUILD)/src/policy/%,$(OBJS))
UNIT_TESTS = $(or $(T),$(basename $(notdir $(wildcard test/unit/*.c))))

unit-programs: $(UNIT_TESTS:%=$(BUILD)/unit/%)

$(BUILD)/unit/%: $(BUILD)/test/unit/%.o $(PURE_OBJS)
	@$(MKDIR_P) $(@D)
	$(CC) $(CFLAGS) -o $@ $^ -lcmocka -lm

# For the scripts: "make print-BUILD".
print-%:
	@echo '$($*)'
