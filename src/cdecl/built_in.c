/* C's own types, and the typedefs that mean the same in every kernel and C library. */
#include "cdecl/scope.h"

#include <limits.h>

static const struct basic {
    char name[20];
    enum ctype_kind kind;
    uint8_t size;
    bool is_signed;
} basics[] = {
    {"void", CTYPE_VOID},
    {"_Bool", CTYPE_BOOL, 1},
    {"char", CTYPE_INTEGER, 1, CHAR_MIN < 0},
    {"signed char", CTYPE_INTEGER, 1, true},
    {"unsigned char", CTYPE_INTEGER, 1},
    {"short", CTYPE_INTEGER, 2, true},
    {"unsigned short", CTYPE_INTEGER, 2},
    {"int", CTYPE_INTEGER, 4, true},
    {"unsigned int", CTYPE_INTEGER, 4},
    {"long", CTYPE_INTEGER, 8, true},
    {"unsigned long", CTYPE_INTEGER, 8},
    {"long long", CTYPE_INTEGER, 8, true},
    {"unsigned long long", CTYPE_INTEGER, 8},
    {"__int128", CTYPE_INTEGER, 16, true},
    {"unsigned __int128", CTYPE_INTEGER, 16},
    {"float", CTYPE_FLOAT, 4, true},
    {"double", CTYPE_FLOAT, 8, true},
    {"long double", CTYPE_FLOAT, 16, true},
};

static const struct {
    char type[20], names[200];
} aliases[] = {
    {"_Bool", " bool "},
    {"signed char", " s8 __s8 int8_t "},
    {"unsigned char", " u8 __u8 uint8_t u_int8_t u_char "},
    {"short", " s16 __s16 int16_t "},
    {"unsigned short", " u16 __u16 uint16_t u_int16_t __le16 __be16 __sum16 umode_t sa_family_t "
                       "in_port_t u_short ushort "},
    {"int", " s32 __s32 int32_t pid_t __kernel_pid_t clockid_t key_t key_serial_t mqd_t rwf_t "},
    {"unsigned int", " u32 __u32 uint32_t u_int32_t __le32 __be32 __wsum uid_t gid_t qid_t gfp_t "
                     "socklen_t in_addr_t u_int uint "},
    {"long", " ssize_t intptr_t ptrdiff_t off_t time_t intmax_t __kernel_long_t "},
    {"unsigned long", " size_t uintptr_t uintmax_t ino_t u_long ulong aio_context_t "
                      "__kernel_ulong_t __kernel_size_t "},
    {"long long", " s64 __s64 int64_t loff_t off64_t ktime_t time64_t "},
    {"unsigned long long", " u64 __u64 uint64_t u_int64_t __le64 __be64 __aligned_u64 sector_t "},
    {"__int128", " __int128_t "},
    {"unsigned __int128", " __uint128_t "},
};

static struct ctype *make(struct cdecl *scope, const char *name) {
    for (const struct basic *basic = basics; basic < basics + ARRAY_LEN(basics); basic++)
        if (streq(basic->name, name))
            return basic->size ? ctype_scalar(&scope->arena, basic->kind, basic->name, basic->size,
                                              basic->is_signed)
                               : ctype_new(&scope->arena, basic->kind, basic->name);
    struct c_token word = {.text = name, .length = strlen(name)};
    for (size_t i = 0; i < ARRAY_LEN(aliases); i++)
        if (c_is_one_of(&word, aliases[i].names))
            return ctype_typedef(&scope->arena, c_built_in_type(scope, aliases[i].type),
                                 c_text(scope, &word));
    return NULL;
}

const struct ctype *c_built_in_type(struct cdecl *scope, const char *name) {
    struct ctype *type = hashmap_get_str(&scope->built_in_types, name);
    if (!type && (type = make(scope, name)))
        hashmap_put_str(&scope->built_in_types, name, type);
    return type;
}

void c_offer_built_in_types(struct cdecl *scope, struct suggestion *near) {
    for (size_t i = 0; i < ARRAY_LEN(basics); i++)
        suggestion_offer(near, basics[i].name);
    for (size_t i = 0; i < ARRAY_LEN(aliases); i++) {
        string_vec names = split_text(&scope->arena, aliases[i].names, " ");
        vec_each (name, &names)
            suggestion_offer(near, *name);
    }
}
