/* Stacks as text: folded, or as a script prints them. */
#include "fuzz/fuzz.h"

#include "format/stack_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct input in;
    struct error err;
    struct profile profile = {0};
    require(input_open(&in, fuzz_file(data, size), &err));
    size_t len;
    const char *start = input_peek(&in, size, &len);
    if (is_script_text(start, len))
        read_script_text(&in, &profile, &err);
    else if (is_folded_text(start, len))
        read_folded_text(&in, &profile, &err);
    input_close(&in);
    fuzz_profile(&profile);
    return 0;
}
