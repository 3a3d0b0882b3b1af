#include "harness/test.h"
#include "types/btf.h"

#include <bpf/btf.h>
#include <dlfcn.h>
#include <stdio.h>

/* libbpf is the oracle. Its static library exports a hashmap_find that clashes with ours. */
#define LIBBPF(function) ((__typeof__(&function))dlsym(dlopen("libbpf.so.1", RTLD_NOW), #function))

static const char *spelled(const struct ctype *type) {
    static struct strbuf text;
    strbuf_truncate(&text, 0);
    ctype_spell(&text, type);
    return text.data;
}

static struct ctype_member member_of(const struct ctype *type, const char *name) {
    struct ctype_member member;
    expect_that(type && ctype_find_member(type, name, &member), "no member %s", name);
    return member;
}

TEST_EVERYWHERE(btf_agrees_with_libbpf_on_every_struct) {
    struct btf *oracle = LIBBPF(btf__load_vmlinux_btf)();
    struct kernel_btf *btf = kernel_btf_new(NULL);
    int compared = 0;
    for (uint32_t id = 1; id < LIBBPF(btf__type_cnt)(oracle); id++) {
        const struct btf_type *record = LIBBPF(btf__type_by_id)(oracle, id);
        if (!btf_is_struct(record) || !record->name_off)
            continue;
        const struct ctype *type = kernel_btf_type(
            btf, BTF_STRUCTS, LIBBPF(btf__name_by_offset)(oracle, record->name_off));
        expect(type && ctype_btf_id(type) <= id);
        if (ctype_btf_id(type) != id)
            continue; /* an earlier one has the same name */
        size_t count;
        const struct ctype_member *members = ctype_members(type, &count);
        expect_int(ctype_size(type), record->size);
        expect_int(count, btf_vlen(record));
        for (size_t i = 0; i < count; i++) {
            expect_int(members[i].bit_offset, btf_member_bit_offset(record, i));
            expect_int(members[i].bit_size, btf_member_bitfield_size(record, i));
            expect_int(ctype_size(members[i].type),
                       LIBBPF(btf__resolve_size)(oracle, btf_members(record)[i].type));
        }
        compared++;
    }
    expect(compared > 1000);
    LIBBPF(btf__free)(oracle);
    kernel_btf_free(btf);
}

TEST_EVERYWHERE(btf_finds_members_functions_and_enumerators) {
    struct kernel_btf *btf = kernel_btf_new(NULL);
    expect(kernel_btf_exists(btf) && !kernel_btf_was_opened(btf));
    const struct ctype *task = kernel_btf_type(btf, BTF_STRUCTS, "task_struct");
    expect(ctype_same(member_of(task, "real_parent").type->target, task));
    expect_text(spelled(member_of(task, "pid").type), "pid_t");
    expect_text(spelled(member_of(task, "comm").type), "char[16]");
    expect(member_of(task, "comm").type->target->is_char);
    expect_int(member_of(kernel_btf_type(btf, BTF_STRUCTS, "qstr"), "len").bit_offset, 32);
    expect(!kernel_btf_type(btf, BTF_UNIONS, "task_struct"));

    int64_t value;
    expect(kernel_btf_enumerator(btf, "TCP_LISTEN", &value) && value == 10);

    struct btf_symbol symbol;
    size_t count;
    expect(kernel_btf_function(btf, NULL, "vfs_read", &symbol));
    const struct ctype_member *parameters = ctype_members(symbol.type, &count);
    expect_int(count, 4);
    expect_text(parameters[0].name, "file");
    expect_text(spelled(parameters[0].type), "struct file *");
    expect_text(spelled(symbol.type->target), "ssize_t");
    expect(kernel_btf_function(btf, "vmlinux", "_printk", &symbol));
    expect_text(spelled(symbol.type), "int(const char *, ...)");

    struct strbuf text = {0};
    ctype_print_definition(&text, kernel_btf_type(btf, BTF_STRUCTS, "path"));
    expect_text(text.data,
                "struct path {\n\tstruct vfsmount *mnt;\n\tstruct dentry *dentry;\n};\n");
    strbuf_free(&text);
    kernel_btf_free(btf);
}

static void save_bytes(const char *path, const void *data, size_t size) {
    remove(path); /* truncating would wait for the disk */
    FILE *file = fopen(path, "w");
    expect(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

/* struct outer { char __user *text; struct later *next; union { int bits: 3; }; } */
static struct btf *sample_btf(void) {
    struct btf *made = LIBBPF(btf__new_empty)();
    int integer = LIBBPF(btf__add_int)(made, "int", 4, BTF_INT_SIGNED);
    int tagged = LIBBPF(btf__add_type_tag)(made, "user", LIBBPF(btf__add_int)(made, "char", 1, 0));
    int text = LIBBPF(btf__add_ptr)(made, tagged);
    int next = LIBBPF(btf__add_ptr)(made, LIBBPF(btf__add_fwd)(made, "later", BTF_FWD_STRUCT));
    int inner = LIBBPF(btf__add_union)(made, NULL, 4);
    LIBBPF(btf__add_field)(made, "bits", integer, 0, 3);
    LIBBPF(btf__add_struct)(made, "outer", 24);
    LIBBPF(btf__add_field)(made, "text", text, 0, 0);
    LIBBPF(btf__add_field)(made, "next", next, 64, 0);
    LIBBPF(btf__add_field)(made, NULL, inner, 128, 0);
    LIBBPF(btf__add_struct)(made, "later", 64);
    LIBBPF(btf__add_field)(made, "n", integer, 0, 0);
    LIBBPF(btf__add_enum64)(made, "wide", 8, false);
    LIBBPF(btf__add_enum64_value)(made, "HUGE", 1ULL << 40);
    return made;
}

TEST(btf_file_passes_over_tags_and_resolves_declarations) {
    struct btf *made = sample_btf();
    uint32_t size;
    const void *bytes = LIBBPF(btf__raw_data)(made, &size);
    save_bytes("types", bytes, size);
    struct kernel_btf *btf = kernel_btf_new("types");
    const struct ctype *outer = kernel_btf_type(btf, BTF_STRUCTS, "outer");
    expect_text(spelled(member_of(outer, "text").type), "char *");
    expect_int(ctype_size(member_of(outer, "next").type->target), 64);
    expect_int(ctype_align(member_of(outer, "next").type->target), 64);
    expect_int(member_of(outer, "bits").bit_offset, 128);
    int64_t value;
    expect(kernel_btf_enumerator(btf, "HUGE", &value) && value == 1LL << 40);
    struct strbuf text = {0};
    ctype_print_definition(&text, outer);
    expect_text(text.data, "struct outer {\n\tchar *text;\n\tstruct later *next;\n"
                           "\tunion {\n\t\tint bits: 3;\n\t};\n};\n");
    strbuf_free(&text);
    kernel_btf_free(btf);
    LIBBPF(btf__free)(made);
}

TEST(btf_that_is_sorted_by_name_gives_the_first_of_each_kind) {
    struct btf *made = LIBBPF(btf__new_empty)();
    for (int i = 0; i < 300; i++)
        LIBBPF(btf__add_ptr)(made, 0);
    for (int i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof(name), "t%04d", 2 * i);
        LIBBPF(btf__add_union)(made, name, i);
        LIBBPF(btf__add_struct)(made, name, i + 1);
        LIBBPF(btf__add_struct)(made, name, 0);
    }
    uint32_t size;
    const void *bytes = LIBBPF(btf__raw_data)(made, &size);
    save_bytes("types", bytes, size);
    struct kernel_btf *btf = kernel_btf_new("types");
    for (int i = 0; i <= 6000; i++) {
        char name[16];
        snprintf(name, sizeof(name), "t%04d", i);
        const struct ctype *type = kernel_btf_type(btf, BTF_STRUCTS, name);
        expect_int(type ? ctype_size(type) : 0, i % 2 || i == 6000 ? 0 : i / 2 + 1);
    }
    expect(kernel_btf_type(btf, BTF_UNIONS, "t0000") && !kernel_btf_type(btf, BTF_UNIONS, "a"));
    expect(!kernel_btf_type(btf, BTF_TYPEDEFS, "t0002"));
    kernel_btf_free(btf);
    LIBBPF(btf__free)(made);
}

TEST(btf_file_that_is_damaged_is_refused_or_survived) {
    struct btf *made = sample_btf();
    uint32_t size;
    uint8_t *bytes = (uint8_t *)LIBBPF(btf__raw_data)(made, &size);
    struct error err;
    struct strbuf text = {0};
    int opened = 0;
    for (uint32_t at = 0; at < size; at++) {
        uint8_t was = bytes[at];
        static const uint8_t values[] = {0, 2, 4, 7, 8, 0xff};
        for (size_t i = 0; i <= ARRAY_LEN(values); i++) {
            bool cut = i == ARRAY_LEN(values);
            bytes[at] = cut ? was : values[i];
            save_bytes("types", bytes, cut ? at : size);
            struct kernel_btf *btf = kernel_btf_new("types");
            if (kernel_btf_open(btf, &err))
                expect(!cut);
            else
                expect_match(err.what, "^types is (damaged|not BTF)");
            const struct ctype *outer = kernel_btf_type(btf, BTF_STRUCTS, "outer");
            struct ctype_member member;
            if (outer) {
                opened++;
                strbuf_truncate(&text, 0);
                ctype_print_definition(&text, outer);
                expect(ctype_align(outer) > 0 && !ctype_find_member(outer, "absent", &member));
            }
            kernel_btf_free(btf);
        }
    }
    expect(opened > 100);
    strbuf_free(&text);
    LIBBPF(btf__free)(made);
}

GUEST_TEST(btf_finds_what_only_a_module_has) {
    struct kernel_btf *btf = kernel_btf_new(NULL);
    struct btf_symbol function;
    struct error err;
    expect(!kernel_btf_function(btf, "vmlinux", "ext4_sync_file", &function));
    expect(kernel_btf_function(btf, NULL, "ext4_sync_file", &function));
    expect_text(function.module, "ext4");
    expect_text(spelled(function.type), "int(struct file *, loff_t, loff_t, int)");
    expect(kernel_btf_module_fd(btf, "ext4", &err) > 0);
    expect_int(kernel_btf_module_fd(btf, "vmlinux", &err), 0);
    expect_int(kernel_btf_module_fd(btf, "absent", &err), -1);
    expect(kernel_btf_prefer_module(btf, "ext4"));
    const struct ctype *inode = kernel_btf_type(btf, BTF_STRUCTS, "ext4_inode_info");
    expect(
        ctype_same(member_of(inode, "vfs_inode").type, kernel_btf_type(btf, BTF_STRUCTS, "inode")));
    kernel_btf_free(btf);
}
