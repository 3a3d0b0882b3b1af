/* The kernel takes some 50 ms to print /proc/kallsyms, but names one address for a BPF program in
 * microseconds. So the list is read only by those who may not load programs, or to find a name. */
#include "sym/kernel.h"

#include "sym/elf.h"
#include "sym/kallsyms.h"
#include "sym/symtab.h"
#include "sys/file.h"
#include "sys/privilege.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

enum { MAX_SYMBOL_SIZE = 1 << 20 };

/* The one value of the map through which the program is asked. */
struct question {
    uint64_t address;
    char answer[640]; /* name+0x10/0x80 [module] */
};

struct kernel_symbols {
    struct symtab table; /* a name is followed by its NUL and then by its module's name */
    enum { UNTRIED, ASKING, LISTED } method;
    int program, questions;
    int list_fd;
    struct strbuf list; /* as much of /proc/kallsyms as has been read */
};

struct kernel_symbols *kernel_symbols_new(void) {
    struct kernel_symbols *kernel = xcalloc(1, sizeof(*kernel));
    kernel->program = kernel->questions = kernel->list_fd = -1;
    return kernel;
}

void kernel_symbols_free(struct kernel_symbols *kernel) {
    if (!kernel)
        return;
    close_if_open(kernel->program);
    close_if_open(kernel->questions);
    close_if_open(kernel->list_fd);
    strbuf_free(&kernel->list);
    symtab_free(&kernel->table);
    free(kernel);
}

static const uint32_t only_key = 0;

static int create_value(uint32_t size, uint32_t flags) {
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
    libbpf_set_print(NULL);
    return bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(only_key), size, 1, &options);
}

#define LOAD_WIDE(reg, kind, low, high)                                                            \
    {BPF_LD | BPF_DW, reg, kind, 0, low}, {                                                        \
        .imm = (high)                                                                              \
    }
#define LOAD_MAP_VALUE(reg, map, offset) LOAD_WIDE(reg, BPF_PSEUDO_MAP_VALUE, map, offset)
#define MOVE(reg, value)                                                                           \
    { BPF_ALU64 | BPF_MOV | BPF_K, reg, 0, 0, value }

static int load_code(const struct bpf_insn *code, size_t count) {
    return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, count, NULL);
}

/* Runs a program that returns 0 or a negated errno, and reads the value that it has filled. */
static bool run_code(int program, int value, void *out) {
    LIBBPF_OPTS(bpf_test_run_opts, run);
    return bpf_prog_test_run_opts(program, &run) == 0 && !(errno = -(int)run.retval) &&
           bpf_map_lookup_elem(value, &only_key, out) == 0;
}

static bool load_program(struct kernel_symbols *kernel) {
    char format[8] = "%pS";
    int formats = create_value(sizeof(format), BPF_F_RDONLY_PROG);
    if (formats < 0)
        return false;
    kernel->questions = create_value(sizeof(struct question), 0);
    const struct bpf_insn code[] = {
        LOAD_MAP_VALUE(BPF_REG_1, kernel->questions, offsetof(struct question, answer)),
        MOVE(BPF_REG_2, sizeof(struct question) - offsetof(struct question, answer)),
        LOAD_MAP_VALUE(BPF_REG_3, formats, 0),
        LOAD_MAP_VALUE(BPF_REG_4, kernel->questions, offsetof(struct question, address)),
        MOVE(BPF_REG_5, sizeof(uint64_t)),
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf},
        MOVE(BPF_REG_0, 0),
        {BPF_JMP | BPF_EXIT},
    };
    if (bpf_map_update_elem(formats, &only_key, format, BPF_ANY) == 0 &&
        bpf_map_freeze(formats) == 0)
        kernel->program = load_code(code, ARRAY_LEN(code));
    close(formats);
    return kernel->program >= 0;
}

static const char *name_with_module(struct arena *arena, const struct kallsyms_line *symbol) {
    return arena_printf(arena, "%.*s%c%.*s", (int)symbol->name_len, symbol->name, '\0',
                        (int)symbol->module_len, symbol->module);
}

static void ask_program(struct kernel_symbols *kernel, uint64_t address) {
    struct question question = {address};
    if (bpf_map_update_elem(kernel->questions, &only_key, &question, BPF_ANY) != 0 ||
        !run_code(kernel->program, kernel->questions, &question))
        return;
    char *plus = strstr(question.answer, "+0x"), *rest;
    if (!plus)
        return;
    uint64_t offset = strtoull(plus + 1, &rest, 16), size = strtoull(rest + 1, &rest, 16);
    symtab_insert(&kernel->table, address - offset, size, "");
    struct symbol *symbol = symtab_find(&kernel->table, address - offset);
    const char *module = rest + strspn(rest, " [");
    struct kallsyms_line named = {
        .name = question.answer, module, plus - question.answer, strcspn(module, "] ")};
    if (symbol)
        symbol->name = name_with_module(&kernel->table.names, &named);
}

/* Parses the line at *at and steps over it, reading on if need be; false at the end. */
static bool next_line(struct kernel_symbols *kernel, size_t *at, struct kallsyms_line *out) {
    struct strbuf *list = &kernel->list;
    if (kernel->list_fd < 0 &&
        (kernel->list_fd = open_at(AT_FDCWD, "/proc/kallsyms", O_RDONLY)) < 0)
        return false;
    for (;;) {
        const char *line = strbuf_text(list) + *at, *end = memchr(line, '\n', list->len - *at);
        if (end) {
            *at += end - line + 1;
            if (kallsyms_parse(line, end, out))
                return true;
            continue;
        }
        ssize_t got = read(kernel->list_fd, strbuf_reserve(list, 4096), 4096);
        strbuf_advance(list, MAX(got, 0));
        if (got <= 0)
            return false;
    }
}

static void read_list(struct kernel_symbols *kernel) {
    size_t at = 0;
    for (struct kallsyms_line line; next_line(kernel, &at, &line);) {
        if (!line.address && line.type == 'T') /* they are all hidden */
            break;
        if (line.address && line.type != 'A')
            vec_push(&kernel->table.symbols,
                     (struct symbol){line.address, MAX_SYMBOL_SIZE,
                                     name_with_module(&kernel->table.names, &line),
                                     .rank = kernel->table.symbols.len});
    }
    symtab_sort(&kernel->table);
}

bool kernel_symbol_at(struct kernel_symbols *kernel, uint64_t address, struct kernel_symbol *out) {
    if (kernel->method == UNTRIED) {
        kernel->method = load_program(kernel) ? ASKING : LISTED;
        if (kernel->method == LISTED)
            read_list(kernel);
        if (kernel->method == LISTED && !kernel->table.symbols.len && !has_capability(CAP_SYSLOG))
            notice(HIDDEN_KERNEL_NOTICE);
    }
    if (kernel->method == ASKING && !symtab_find(&kernel->table, address))
        ask_program(kernel, address);
    const struct symbol *symbol = symtab_find(&kernel->table, address);
    if (!symbol)
        return false;
    const char *module = symbol->name + strlen(symbol->name) + 1;
    *out =
        (struct kernel_symbol){symbol->name, *module ? module : NULL, symbol->start, symbol->size};
    return true;
}

uint64_t kernel_address_of(struct kernel_symbols *kernel, const char *name) {
    size_t at = 0, len = strlen(name);
    for (struct kallsyms_line line; next_line(kernel, &at, &line);)
        if (line.name_len == len && memcmp(line.name, name, len) == 0)
            return line.address;
    return 0;
}

static bool read_by_program(uint64_t address, uint8_t *out, size_t size) {
    int value = create_value(size, 0);
    const struct bpf_insn code[] = {
        LOAD_MAP_VALUE(BPF_REG_1, value, 0),
        MOVE(BPF_REG_2, (int32_t)size),
        LOAD_WIDE(BPF_REG_3, 0, (int32_t)address, (int32_t)(address >> 32)),
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
        {BPF_JMP | BPF_EXIT},
    };
    int program = value < 0 ? -1 : load_code(code, ARRAY_LEN(code));
    bool ok = program >= 0 && run_code(program, value, out);
    close_if_open(program);
    close_if_open(value);
    return ok;
}

/* Many kernels are built without /proc/kcore, and some without BPF. */
bool kernel_read(uint64_t address, void *out, size_t size) {
    struct elf_file *core = elf_open("/proc/kcore", &(struct error){0});
    bool ok = core && elf_read(core, address, out, size) == size;
    elf_close(core);
    return ok || read_by_program(address, out, size);
}

struct build_id kernel_build_id(void) {
    struct build_id id = {0};
    struct strbuf notes = {0};
    if (read_file_at(AT_FDCWD, "/sys/kernel/notes", &notes))
        build_id_from_notes((struct cursor){(uint8_t *)notes.data, notes.len}, &id);
    strbuf_free(&notes);
    return id;
}
