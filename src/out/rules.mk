$(OUT)/obj/src/out/flame/svg.o: src/out/flame/svg.js

web_files_in = $(wildcard $(addprefix src/out/$(1)/*.,html css js))
$(OUT)/obj/src/out/page/page.o: $(call web_files_in,page)
$(OUT)/obj/src/out/flame/html.o: $(call web_files_in,flame)
$(OUT)/obj/src/out/script/html.o: $(call web_files_in,script)

$(OUT)/obj/src/out/terminal/table_view.o: $(GENERATED)/xterm.terminfo
$(GENERATED)/xterm.terminfo:
	@mkdir -p $(@D)
	infocmp -0 -q -Q2 xterm >$@.lines && tr -d '\n' <$@.lines >$@
$(OUT)/obj/src/out/timeline/html.o: $(call web_files_in,timeline)
