#include "probe/filter.h"

#include "tracefs/tracefs.h"

static bool term_matches(char *term, const char *name, const char *alias) {
    term += strspn(term, " ");
    if (*term == '!')
        return !term_matches(term + 1, name, alias);
    for (size_t len = strlen(term); len && term[len - 1] == ' ';)
        term[--len] = '\0';
    return glob_match(term, name) || (alias && glob_match(term, alias));
}

bool name_filter_matches(const char *filter, const char *name, const char *alias) {
    char *copy = xstrdup(filter), *choices = copy;
    bool any = false;
    for (char *terms; !any && (terms = strsep(&choices, "|"));) {
        any = true;
        for (char *term; any && (term = strsep(&terms, "&"));)
            any = term_matches(term, name, alias);
    }
    free(copy);
    return any;
}
