# The static binary, and `make install`.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# A cross-build installs its own program, with the pages that this machine's has written.
PROGRAM ?= $(OUT)/trowel

$(OUT)/trowel-static: WRAPPED += getpwnam dlopen getaddrinfo getservbyname getprotobynumber
$(OUT)/trowel-static: $(MAIN) $(call objects_of,packaging/static.c) $(LIBRARY)
	$(LINK) -static-pie -s $(STATIC_LIBS:%=-l%) -lm

$(OUT)/man/trowel.1: $(OUT)/trowel
	@rm -rf $(@D) && mkdir -p $(@D)
	$< manual -o $(@D)

ifndef SANITIZE
tests: $(OUT)/trowel-static $(OUT)/man/trowel.1
endif

BASH_COMPLETION = $(DATADIR)/bash-completion/completions/trowel
FISH_COMPLETION = $(DATADIR)/fish/vendor_completions.d/trowel.fish

.PHONY: install install-links uninstall
install: $(PROGRAM) $(OUT)/man/trowel.1
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/trowel"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man1" $(OUT)/man/*.1
	install -D -m 644 src/cli/install/completion.bash "$(DESTDIR)$(BASH_COMPLETION)"
	install -D -m 644 src/cli/install/completion.zsh "$(DESTDIR)$(ZSHDIR)/_trowel"
	install -D -m 644 src/cli/install/completion.fish "$(DESTDIR)$(FISH_COMPLETION)"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/trowel/tools" tools/*.bt
	find README.md LICENSE docs $(wildcard packaging/*/.) -type f \
		-exec install -D -m 644 {} "$(DESTDIR)$(DATADIR)/doc/trowel/{}" \;

install-links: install
	"$(DESTDIR)$(BINDIR)/trowel" links "$(DESTDIR)$(BINDIR)"

# Only the pages that say they are ours go, whichever release wrote them.
uninstall:
	[ ! -x "$(DESTDIR)$(BINDIR)/trowel" ] || \
		"$(DESTDIR)$(BINDIR)/trowel" links --remove "$(DESTDIR)$(BINDIR)"
	grep -slZ '^\.TH .*"trowel manual"' "$(DESTDIR)$(DATADIR)"/man/man1/trowel*.1 | xargs -0 rm -f
	rm -f "$(DESTDIR)$(BINDIR)/trowel" "$(DESTDIR)$(BASH_COMPLETION)" \
		"$(DESTDIR)$(ZSHDIR)/_trowel" "$(DESTDIR)$(FISH_COMPLETION)"
	rm -rf "$(DESTDIR)$(DATADIR)/trowel" "$(DESTDIR)$(DATADIR)/doc/trowel"
