# Each tests/fuzz/targets/NAME.c becomes a libFuzzer program. Only `./dev fuzz` builds them.

FUZZ := $(BUILD)/fuzz
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c tests/fuzz/targets/*.c)
FUZZ_FLAGS := -O1 -gline-tables-only -DFUZZING -fsanitize=address,undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer
fuzz_objects_of = $(patsubst %.c,$(FUZZ)/obj/%.o,$(1))

# The plain build makes the files that the sources include and embed.
$(FUZZ)/obj/%.o: %.c | all
	@mkdir -p $(@D)
	clang $(LANGUAGE) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

# From an archive a target takes only the code that it needs, and so has fewer counters to scan.
$(FUZZ)/trowel.a: $(call fuzz_objects_of,$(filter-out src/cli/%,$(SOURCES)) tests/fuzz/fuzz.c)
	rm -f $@
	$(AR) rcsTP $@ $^

$(FUZZ)/bin/script: LDLIBS += -Wl,--wrap=kernel_btf_each_name
$(FUZZ)/bin/%: $(FUZZ)/obj/tests/fuzz/targets/%.o $(FUZZ)/trowel.a
	@mkdir -p $(@D)
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

.SECONDARY: $(call fuzz_objects_of,$(FUZZ_SOURCES))
-include $(patsubst %.o,%.d,$(call fuzz_objects_of,$(SOURCES) $(FUZZ_SOURCES)))
