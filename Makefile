# `./dev` drives this file and installs what it needs. SANITIZE=1 builds under ASan and UBSan.

BUILD := build
OUT := $(BUILD)$(if $(SANITIZE),/sanitized)
GENERATED := $(BUILD)/generated

CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
WERROR ?= -Werror
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Wwrite-strings -Wno-missing-field-initializers $(WERROR)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Isrc -Itests -Ibench -I$(GENERATED)

ifdef SANITIZE
MODE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer \
	-Wno-format-truncation
else
MODE := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -ffunction-sections -fdata-sections
endif

# Each shared library would add to start-up, so all but the C library are linked in.
STATIC_LIBS := event_extra event_core bpf capstone dw elf traceevent iberty zstd lzma bz2 z ncursesw tinfo
LDFLAGS += -Wl,--gc-sections,-z,relro,-z,now
# Packed relocations save 200 KB, but need a recent linker and C library.
LDFLAGS += $(shell scripts/if-linkable -Wl,-z,pack-relative-relocs $(CC))
# Calls of these functions go to their __wrap_ namesakes in packaging/.
WRAPPED :=
LINK = $(CC) $(CFLAGS) $(MODE) $(LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^
LDLIBS := -Wl,-Bstatic $(STATIC_LIBS:%=-l%) -Wl,-Bdynamic -Wl,--as-needed -lm

sources_in = $(sort $(shell find $(1) -name '*.c' -not -path '*/workloads/*' -not -path '*/fuzz/*'))
objects_of = $(patsubst %.c,$(OUT)/obj/%.o,$(1))

SOURCES := $(call sources_in,src)
TEST_SOURCES := $(call sources_in,tests)
BENCH_SOURCES := $(call sources_in,bench)
WORKLOAD_SOURCES := $(wildcard tests/workloads/*.c tests/workloads/*.cc)
WORKLOADS := $(patsubst tests/%,$(BUILD)/%,$(basename $(WORKLOAD_SOURCES)))
MAIN := $(call objects_of,src/cli/main.c packaging/library_memory.c)
LIBRARY := $(call objects_of,$(filter-out src/cli/main.c,$(SOURCES)))

.PHONY: all test-programs tests bench tidy clean
all: $(OUT)/trowel
test-programs: all $(OUT)/run-tests $(WORKLOADS)
tests: test-programs
bench: all $(OUT)/run-bench $(WORKLOADS)

# A folder that generates or embeds files says how in its own rules.mk.
GENERATED_HEADERS :=
include $(wildcard src/*/rules.mk tests/*/rules.mk) packaging/rules.mk

# The symbols and the debug information go beside the program, where debuggers and profilers look.
$(OUT)/trowel: $(OUT)/trowel.debug
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$< $< $@

$(OUT)/trowel.debug $(OUT)/trowel-static: WRAPPED += malloc calloc realloc
$(OUT)/trowel.debug: $(MAIN) $(call objects_of,packaging/slim.c) $(LIBRARY)
$(OUT)/run-tests: $(call objects_of,$(TEST_SOURCES)) $(LIBRARY)
$(OUT)/run-bench: $(call objects_of,$(BENCH_SOURCES)) $(LIBRARY)
$(OUT)/trowel.debug $(OUT)/run-tests $(OUT)/run-bench:
	$(LINK) $(LDLIBS)

# No event or sample passes through these folders, so their size matters more than their speed.
SMALL := cdecl cli lang lower out/page out/terminal probe serve
$(foreach folder,$(SMALL),$(OUT)/obj/src/$(folder)/%.o): MODE += $(if $(SANITIZE),,-Os)

$(OUT)/obj/%.o: %.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(MODE) -MMD -MP -c -o $@ $<

# A workload names the compiler flags that it depends on in a line "// flags: ...".
workload_flags = -D_GNU_SOURCE -O2 -g -Wall -Wextra $(WERROR) $(shell sed -n 's|^// flags:||p' $(1))
$(BUILD)/workloads/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) -o $@ $< $(call workload_flags,$<)
$(BUILD)/workloads/%: tests/workloads/%.cc
	@mkdir -p $(@D)
	$(CXX) -o $@ $< $(call workload_flags,$<)

LINTED := $(SOURCES) $(wildcard packaging/*.c) $(TEST_SOURCES) $(BENCH_SOURCES) $(filter %.c,$(WORKLOAD_SOURCES))
LINTED += $(FUZZ_SOURCES)
tidy: $(LINTED:%=$(BUILD)/tidy/%.ok)
$(BUILD)/tidy/%.ok: % .clang-tidy | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(LANGUAGE) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call objects_of,$(SOURCES) $(TEST_SOURCES) $(BENCH_SOURCES)))
-include $(LINTED:%=$(BUILD)/tidy/%.d)
