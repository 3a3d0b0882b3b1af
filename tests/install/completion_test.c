/* Completion and manual pages, which both come from the commands' tables. */
#include "base/text.h"
#include "cli/commands.h"
#include "install/installing.h"
#include "out/tmux.h"

#include <unistd.h>

/* The candidates for a line that follows "trowel ", each between spaces. */
static char *offered(const char *line) {
    struct arena arena = {0};
    struct result r = TROWEL("completion", "--line", xasprintf("trowel %s", line));
    expect_status(&r, 0);
    expect_empty(r.err);
    string_vec lines = split_text(&arena, strchr(strchr(r.out, '\n') + 1, '\n'), "\n");
    char *all = xstrdup(" ");
    vec_each (each, &lines)
        all = xasprintf("%s%.*s ", all, (int)strcspn(*each, "\t"), *each);
    return all;
}

static void check_command(const struct command *command, const char *words, const char *page) {
    char *options = offered(xasprintf("%s-", words));
    char *text = shell("mandoc -O width=400 %s.1 | col -b", page).out;
    expect_contains(text, command->summary);
    for (const struct option_spec *spec = command->options; spec && spec->id; spec++) {
        if (!spec->help)
            continue;
        expect_contains(text, spec->help);
        expect_contains(options, spec->name ? xasprintf(" --%s ", spec->name)
                                            : xasprintf(" -%c ", spec->id));
    }
    char *names = command->subcommands ? offered(words) : NULL;
    for (const struct command *const *sub = command->subcommands; names && *sub; sub++) {
        expect_contains(names, xasprintf(" %s ", (*sub)->name));
        check_command(*sub, xasprintf("%s%s ", words, (*sub)->name),
                      xasprintf("%s-%s", page, (*sub)->name));
    }
}

TEST(every_command_and_option_has_its_manual_and_completion) {
    struct result r = TROWEL("manual", "-o", ".");
    expect_status(&r, 0);
    expect_empty(shell("mandoc -T lint -W warning *.1 | grep -v 'missing date'").out);
    check_command(&trowel_command, "", "trowel");
    expect_text(TROWEL("manual", "opensnoop").out, load_file("trowel-opensnoop.1"));
    expect_match(shell("mandoc trowel-opensnoop.1").out, "^ +--failed +only the calls that failed");
    expect_contains(TROWEL("manual", "ftrace", "x").err, "'x' is not a command of trowel ftrace");
}

TEST(completion_knows_values_probes_and_tools) {
    static const char *const cases[][2] = {
        {"opensn", " opensnoop "},
        {"opensnoop --fa", " --failed "},
        {"serve runqlat biolatency --dis", " --disk "},
        {"tools biol", " biolatency "},
        {"-f j", " json "},
        {"-l tracep", " tracepoint: "},
        {"-l t:sysc", " t:syscalls: "},
        {"-lv t:syscalls:sys_enter_getpp", " t:syscalls:sys_enter_getppid "},
        {"-l uprobe:workloads/calle", " uprobe:workloads/callers: "},
        {"-l uprobe:workloads/callers:se", " uprobe:workloads/callers:seldom "},
        {"-l usdt:libstdc++:", " usdt:libstdc++:libstdcxx: "},
        {"-l usdt:libstdc++:libstdcxx:th", " usdt:libstdc++:libstdcxx:throw "},
        {"-e 'BEGIN { } rawt", " BEGIN { } rawtracepoint: "},
        {"-e 'BEGIN { rawt", " "},
        {"stat -ae cs,task-c", " cs,task-clock "},
        {"stat -esched:sched_switc", " -esched:sched_switch "},
        {"report --sort=dso,sy", " --sort=dso,symbol "},
        {"record ls --cal", " "},
        {"ftrace record -p no", " nop "},
        {"trace -e read,getpp", " read,getppid "},
        {"probe -x workloads/callers sel", " seldom "},
        {"doctor lock", " lockdown "},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        expect_text(offered(cases[i][0]), cases[i][1]);
    expect_contains(offered("top -p "), xasprintf(" %d ", getpid()));

    shell("objcopy --redefine-sym 'often=se$(touch x)' workloads/callers odd");
    expect_text(offered("-l uprobe:./odd:se"), " uprobe:./odd:seldom ");
}

TEST_IN("6.1", completion_knows_the_kernels_functions) {
    expect_contains(offered("funccount vfs_rea"), " vfs_read ");
    expect_contains(offered("-l kprobe:vfs_rea"), " kprobe:vfs_read ");
}

/* Presses Tab after each beginning, in a shell that finds what `make install` put in place. */
static void try_shell(const char *command) {
    static const char *const cases[][2] = {
        {"trowel annot", "trowel annotate X"},
        {"trowel opensn", "trowel opensnoop X"},
        {"trowel ftrace extr", "trowel ftrace extract X"},
        {"trowel record --call-g", "trowel record --call-graph X"},
        {"trowel report --sort=dso,sy", "trowel report --sort=dso,symbol X"},
        {"trowel report -i some", "trowel report -i some\\\\ file.data X"},
        {"trowel report --input=some", "trowel report --input=some\\\\ file.data X"},
        {"trowel report --symfs oth", "trowel report --symfs other/X"},
        {"trowel record -g mando", "trowel record -g mandoc ?X"},
        {"trowel stat -e sched:sched_switc", "trowel stat -e sched:sched_switch X"},
        {"trowel -l tracepoint:sysc", "trowel -l tracepoint:syscalls:X"},
        {"trowel -e 'END { } t:sched:sched_switc",
         "trowel -e 'END \\{ \\} t:sched:sched_switch'? ?X"},
    };
    run_make("install PREFIX=$HERE/usr");
    shell("mkdir -p work/other .local/share/fish/generated_completions");
    shell("touch 'work/some file.data' work/other.txt");
    tmux_start(120, 20,
               xasprintf("export HOME=$PWD XDG_DATA_DIRS=$PWD/usr/share; cd work; %s", command));
    tmux_await("ready>");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        tmux_keys(xasprintf("C-u \"%s\" Tab X", cases[i][0]));
        tmux_await(xasprintf("ready> ?%s$", cases[i][1]));
    }
}

INSTALL_TEST(bash_completes) {
    save_file("rc", "PS1='ready>'; . /usr/share/bash-completion/bash_completion\n");
    try_shell("bash --rcfile ../rc");
}

INSTALL_TEST(zsh_completes) {
    save_file(".zshrc", "PS1='ready>'; bindkey -e; fpath+=~/usr/share/zsh/site-functions\n"
                        "autoload compinit; compinit -u -D\n");
    try_shell("zsh");
}

INSTALL_TEST(fish_completes) {
    try_shell(
        "fish -C 'set fish_autosuggestion_enabled 0; function fish_prompt; echo ready\\>; end'");
}
