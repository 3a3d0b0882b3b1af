#include "arch/registers.h"
#include "harness/test.h"
#include "sym/debug_info.h"
#include "sym/demangle.h"
#include "sym/usdt.h"
#include "sys/file.h"
#include "types/ctype.h"

#include <elf.h>

static struct error err;

static struct elf_file *open_or_fail(const char *name) {
    struct user_file file;
    expect_that(user_file_find(name, 0, &file, &err), "%s", err.what);
    struct elf_file *elf = elf_open_user_file(&file, &err);
    expect_that(elf, "%s", err.what);
    user_file_close(&file);
    return elf;
}

static uint64_t address_by_nm(const char *name) {
    struct result r = shell("nm workloads/symbols | grep ' %s$'", name);
    return strtoull(r.out, NULL, 16);
}

static bool finds_serve(const char *path) {
    struct elf_file *elf = open_or_fail(path);
    struct elf_symbol by_name, by_address;
    if (!elf_find_symbol(elf, "serve", ELF_FUNCTION, &by_name))
        return false;
    expect_int(by_name.address, address_by_nm("serve"));
    expect(elf_symbol_at(elf, by_name.address + by_name.size - 1, &by_address));
    expect_text(by_address.name, "serve");
    return true;
}

TEST(symbols_come_from_every_source) {
    struct result r = shell(
        "set -e; P=workloads/symbols; strip -o bare $P; objcopy --only-keep-debug $P p.debug\n"
        "objcopy --add-gnu-debuglink=p.debug -R .note.gnu.build-id bare linked\n"
        "objcopy -g p.debug mini; xz mini; objcopy --add-section .gnu_debugdata=mini.xz bare "
        "small\n"
        "id=$(readelf -n $P | sed -n 's/.*Build ID: //p'); mkdir -p extra/.build-id/${id:0:2}\n"
        "cp p.debug extra/.build-id/${id:0:2}/${id:2}.debug; echo $id");
    expect_status(&r, 0);
    char hex[BUILD_ID_TEXT];
    expect_line(r.out, build_id_text(elf_build_id(open_or_fail("./bare")), hex));
    expect(finds_serve("workloads/symbols") && finds_serve("./linked") && finds_serve("./small"));
    expect(elf_is_stripped(open_or_fail("./bare")) && !finds_serve("./bare"));
    shell("echo >>p.debug");
    expect(!finds_serve("./linked"));
    elf_set_debug_folders("nowhere:extra");
    expect(finds_serve("./bare"));
}

TEST(library_symbols_have_one_plain_name) {
    struct elf_file *libc = open_or_fail("libc");
    expect(ends_with(elf_path(libc), "/libc.so.6") && elf_is_position_independent(libc));
    struct elf_symbol symbol, named;
    expect(elf_find_symbol(libc, "strlen", ELF_FUNCTION, &symbol) && symbol.is_ifunc);
    expect(elf_find_symbol(libc, "environ", ELF_DATA, &symbol) && symbol.size == 8);
    expect(!elf_find_symbol(libc, "environ", ELF_FUNCTION, &symbol));
    expect(elf_find_symbol(libc, "__libc_malloc", ELF_ANY, &symbol));
    expect(elf_symbol_at(libc, symbol.address, &named));
    expect_text(named.name, "malloc");

    struct result r = shell("nm -D %s | grep ' realpath@@'", elf_path(libc));
    expect(elf_find_symbol(libc, "realpath", ELF_FUNCTION, &symbol));
    expect_int(symbol.address, strtoull(r.out, NULL, 16));
    size_t count, copies = 0;
    const struct elf_symbol *all = elf_functions(libc, &count);
    for (size_t i = 0; i < count; i++)
        copies += streq(all[i].name, "dlopen"); /* two versions at one address */
    expect_int(copies, 1);
}

TEST(plt_stubs_are_named) {
    struct result r = shell("objdump -d workloads/symbols | grep '<printf@plt>:'");
    struct elf_symbol stub;
    expect(elf_symbol_at(open_or_fail("workloads/symbols"), strtoull(r.out, NULL, 16) + 3, &stub));
    expect_text(stub.name, "printf@plt");
}

TEST(names_are_demangled) {
    expect_text(demangle("_ZN4shop4Cart3addEPKci", true), "shop::Cart::add(char const*, int)");
    expect_text(demangle("_ZN4shop4Cart3addEPKci", false), "shop::Cart::add");
    expect_text(demangle("_Znwm@plt", false), "operator new@plt");
    expect_text(demangle("_ZN4core3fmt5write17h0123456789abcdefE", false), "core::fmt::write");
    expect_text(demangle("_RNvNtCs1234_7mycrate3foo3bar", false), "mycrate::foo::bar");
    expect(!demangle("main", true) && !demangle("_Z", true));
}

TEST(a_stored_member_of_an_archive_is_probed_in_place) {
    shell(
        "mkdir lib; cp workloads/symbols lib/x.so; zip -q0 a.apk lib/x.so; zip -q b.apk lib/x.so");
    struct elf_file *elf = open_or_fail("./a.apk!/lib/x.so");
    uint64_t offset;
    char in_member[16], in_archive[16];
    expect(elf_address_to_offset(elf, address_by_nm("serve"), &offset));
    expect_int(elf_read(open_or_fail("workloads/symbols"), address_by_nm("serve"), in_member, 16),
               16);
    expect_int(pread(open("a.apk", O_RDONLY), in_archive, 16, (off_t)offset), 16);
    expect(memcmp(in_member, in_archive, 16) == 0);
    struct user_file file;
    expect(!user_file_find("b.apk!/lib/x.so", 0, &file, &err));
    expect_text(err.what, "lib/x.so is compressed in b.apk");
}

TEST(files_of_a_process_are_found_when_deleted_or_in_its_namespace) {
    shell("mkdir box");
    const char *script = "mount -t tmpfs none box; cp /bin/sh box/gone; cp workloads/symbols box;"
                         "ln -s $PWD/box/symbols box/link;"
                         "exec box/gone -c 'rm box/gone; echo ready; kill -STOP $$'";
    struct job job = START("unshare", "-m", "sh", "-c", script);
    job_await(&job, "ready");
    struct user_file file;
    struct elf_symbol symbol;
    expect(user_file_find(xasprintf("%s/box/link", getcwd(NULL, 0)), job.pid, &file, &err));
    expect(elf_find_symbol(elf_open_user_file(&file, &err), "serve", ELF_ANY, &symbol));
    expect(user_file_find("gone", job.pid, &file, &err) && ends_with(file.name, "/box/gone"));
    user_file_vec mapped = {0};
    expect(user_files_match("*", job.pid, &mapped, &err));
    expect_int(mapped.len, 3);
    job_finish(&job, 9);
    expect(elf_open_user_file(&file, &err));
}

TEST(dwarf_gives_lines_inlined_calls_and_parameters) {
    struct elf_file *elf = open_or_fail("workloads/symbols");
    struct result r =
        shell("grep -n 'the inlined line' %s", project_path("tests/workloads/symbols.c"));
    int line = (int)capture_number(r.out, "^([0-9]+)");
    address_vec addresses = {0};
    expect(elf_line_addresses(elf, "symbols.c", line, 0, &addresses, &err) && addresses.len == 1);
    expect(!elf_line_addresses(elf, "bols.c", line, 0, &addresses, &err));
    bool saw_inlined = false;
    for (uint64_t at = addresses.items[0]; at < addresses.items[0] + 32; at++) {
        struct source_frame frames[4];
        saw_inlined |= elf_source_frames(elf, at, frames, 4) == 2 && frames[0].line == line &&
                       streq(frames[0].function, "add_up") && streq(frames[1].function, "serve") &&
                       frames[1].line == line + 5;
    }
    expect(saw_inlined);

    const struct parameter *p;
    size_t count;
    expect(elf_parameters(elf, address_by_nm("serve"), &p, &count, &err) && count == 8);
    expect(p[0].where == PARAMETER_IN_REGISTER && p[0].offset == arch_calls.arguments[0]);
    expect(p[1].where == PARAMETER_UNREADABLE);
    expect(p[2].offset == arch_calls.arguments[1] && ctype_size(p[2].type) == 2);
    expect_int(p[7].where,
               arch_calls.argument_count > 6 ? PARAMETER_IN_REGISTER : PARAMETER_ON_STACK);
    struct ctype_member member;
    expect(ctype_find_member(p[0].type->target, "retries", &member));
    expect(member.bit_offset == 33 && member.bit_size == 3);
    expect(ctype_find_member(elf_find_type(elf, "struct", "request"), "name", &member));
    expect(member.type->count == 2 && member.type->target->count == 8);
}

TEST(usdt_sites_have_offsets_and_arguments) {
    struct elf_file *elf = open_or_fail("workloads/symbols");
    struct arena arena = {0};
    usdt_site_vec sites = {0};
    expect(usdt_read_sites(elf, &arena, &sites, &err) && sites.len == 1);
    struct usdt_site *site = sites.items;
    uint64_t semaphore;
    expect(elf_address_to_offset(elf, address_by_nm("shop_sale_semaphore"), &semaphore));
    expect(streq(site->provider, "shop") && streq(site->name, "sale"));
    expect_int(site->semaphore_offset, semaphore);
    expect(site->arguments.len == 3 && site->arguments.items[0].size == 2);
    expect_int(site->arguments.items[1].value, -7);

    usdt_parse_arguments(elf, EM_X86_64, "-8@8+total(%rip)", &arena, site);
    expect_int(vec_last(&site->arguments).kind, USDT_GLOBAL);
    expect_int(vec_last(&site->arguments).value + site->address, address_by_nm("total") + 8);
}

/* One line for each argument: kind, signed size, value, base, index, scale and shift. */
static const char *decoded(int machine, const char *text) {
    struct arena arena = {0};
    struct usdt_site site = {0};
    struct strbuf out = {0};
    usdt_parse_arguments(NULL, machine, text, &arena, &site);
    vec_each (a, &site.arguments) {
        if (a->kind == USDT_UNREADABLE)
            strbuf_puts(&out, "? | ");
        else
            strbuf_printf(&out, "%c%d %ld %d %d %d %d | ", "crm"[a->kind],
                          a -> is_signed ? -a -> size : a -> size, a -> value, a -> base,
                          a -> index, a -> scale, a -> shift);
    }
    return strbuf_text(&out);
}

TEST(usdt_operands_of_both_architectures_are_decoded) {
    expect_text(decoded(EM_X86_64, "-4@%edi 1@%ah 8f@%r8 -4@$-7 8@$0x10"),
                "r-4 0 112 -1 1 0 | r1 0 80 -1 1 8 | r8 0 72 -1 1 0 | c-4 -7 -1 -1 1 0 | "
                "c8 16 -1 -1 1 0 | ");
    expect_text(decoded(EM_X86_64, "-8@-16(%rsi) 8@(%rsp) 2@4(%rsi,%rdx,8) 4@8(,%rax,4)"),
                "m-8 -16 104 -1 1 0 | m8 0 152 -1 1 0 | m2 4 104 96 8 0 | m4 8 -1 80 4 0 | ");
    expect_text(decoded(EM_X86_64, "8f@%xmm0 8@g(%rip) 3@%rax 8@ 8@(%rax"), "? | ? | ? | ? | ? | ");
    expect_text(decoded(EM_AARCH64, "-8@x4 8@sp -4@-7 -4@[x16] -4@[sp, 96] 8@[x1, x2, lsl 3]"),
                "r-8 0 32 -1 1 0 | r8 0 248 -1 1 0 | c-4 -7 -1 -1 1 0 | m-4 0 128 -1 1 0 | "
                "m-4 96 248 -1 1 0 | m8 0 8 16 8 0 | ");
}

static void ask_everything(struct elf_file *elf, uint64_t address) {
    struct arena arena = {0};
    struct elf_symbol symbol;
    struct source_frame frames[4];
    const struct parameter *parameters;
    size_t count;
    usdt_site_vec sites = {0};
    elf_functions(elf, &count);
    elf_find_symbol(elf, "serve", ELF_ANY, &symbol);
    elf_symbol_at(elf, address, &symbol);
    elf_source_frames(elf, address, frames, ARRAY_LEN(frames));
    elf_parameters(elf, address, &parameters, &count, &err);
    usdt_read_sites(elf, &arena, &sites, &err);
    arena_free(&arena);
}

TEST(dwarf_may_be_compressed_by_zstd) {
    MUST("objcopy --compress-debug-sections=zstd workloads/symbols packed && "
         "readelf -t packed | grep ZSTD");
    struct source_frame frame;
    expect_int(elf_source_frames(open_or_fail("./packed"), address_by_nm("serve"), &frame, 1), 1);
    expect_text(frame.function, "serve");
    expect(ends_with(frame.file, "symbols.c"));
}

/* Where the file `user` was compiled, which only its shared file knows. */
static const char *shared_folder(void) {
    struct elf_file *elf = open_or_fail("./user");
    struct elf_symbol symbol;
    struct source_frame frame;
    expect(elf_find_symbol(elf, "f", ELF_ANY, &symbol));
    expect_int(elf_source_frames(elf, symbol.address, &frame, 1), 1);
    return frame.folder ? frame.folder : "unknown";
}

TEST(dwarf_that_dwz_has_moved_comes_only_from_the_right_file) {
    /* One unit, with its lines, start, size and folder; the last as DW_FORM_GNU_strp_alt. */
    save_file("user.s", ".file 1 \"f.c\"; .text; .globl f; .type f, %function\n"
                        "f: .loc 1 7; nop; .size f, . - f\n"
                        ".section .debug_abbrev; .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 1, 0x12, 0xb\n"
                        ".uleb128 0x1b, 0x1f21, 0, 0, 0\n"
                        ".section .debug_info; .long 25; .short 4; .long 0; .byte 8, 1\n"
                        ".long 0; .quad f; .byte 1; .long 0\n"
                        ".section .gnu_debugaltlink; .asciz \"shared\"; .byte 1, 2, 3, 4\n");
    save_file("shared.s", ".section .debug_info; .long 0; .section .debug_str; .asciz \"/src\"\n");
    const char *link = "gcc -shared -nostdlib -Wl,-Bsymbolic,--build-id";
    MUST("%s -o user user.s && %s=0x01020304 -o shared shared.s", link, link);
    expect_text(shared_folder(), "/src");
    MUST("mkdir -p extra/.build-id/01 && mv shared extra/.build-id/01/020304.debug && "
         "%s=0x05060708 -o shared shared.s",
         link);
    expect_text(shared_folder(), "unknown");
    MUST("rm shared && mkfifo shared");
    expect_text(shared_folder(), "unknown");
    elf_set_debug_folders("extra");
    expect_text(shared_folder(), "/src");
}

TEST(damaged_elf_files_are_errors_and_not_crashes) {
    save_file("script", "#!/bin/sh\n");
    expect(!elf_open("script", &err));
    expect_text(err.what, "script is a script, not an ELF file");
    shell("mkfifo fifo");
    expect(!elf_open("fifo", &err));

    struct strbuf good = {0};
    expect(read_file_at(AT_FDCWD, "workloads/symbols", &good));
    uint64_t address = address_by_nm("serve"), seed = 1;
    int opened = 0;
    for (int round = 0; round < 500; round++) {
        char *image = memcpy(xmalloc(good.len), good.data, good.len);
        for (int i = 0; i < 40; i++) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            image[(seed >> 33) % good.len] = (char)(seed >> 24);
        }
        int fd = open("damaged", O_RDWR | O_CREAT | O_TRUNC, 0600);
        expect(write_all(fd, image, round % 10 ? good.len : (seed >> 40) % good.len));
        free(image);
        struct elf_file *elf = elf_open_fd(fd, "damaged", NULL, &err);
        if (elf)
            ask_everything(elf, address);
        opened += elf != NULL;
        elf_close(elf);
    }
    expect_range(opened, 300, 499);
}
