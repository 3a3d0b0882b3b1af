GENERATED_HEADERS += $(GENERATED)/constants.inc
$(GENERATED)/constants.inc: src/arch/list-constants src/arch/kernel_constants.h
	@mkdir -p $(@D)
	$< $(CC) >$@.new && mv $@.new $@
