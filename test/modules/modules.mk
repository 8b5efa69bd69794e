# Libraries that do to the planner what other extensions do.  run-tests.sh reads this file after
# the Makefile, and installs them into its copy of the server.

TEST_MODULES = $(patsubst %.c,$(BUILD)/%.so,$(wildcard test/modules/*.c))

.PHONY: install-test-modules
install-test-modules: $(TEST_MODULES)
	$(INSTALL_SHLIB) $^ '$(DESTDIR)$(pkglibdir)/'

$(BUILD)/test/modules/%.so: $(BUILD)/test/modules/%.o
	$(CC) $(CFLAGS) -shared -o $@ $<
