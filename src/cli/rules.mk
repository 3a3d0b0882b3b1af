# The folder is a prerequisite so that removing a tool is noticed too.
TOOLS := $(sort $(wildcard tools/*.bt))
$(OUT)/obj/src/cli/tools/toolbox.o: $(GENERATED)/toolbox.packed
$(GENERATED)/toolbox.packed: src/cli/tools/pack tools $(TOOLS)
	@mkdir -p $(@D)
	$< $(TOOLS) >$@.new && mv $@.new $@

$(OUT)/obj/src/cli/install/completion.o: $(addprefix src/cli/install/completion.,bash zsh fish)
