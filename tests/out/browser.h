#pragma once

#include "harness/test.h"

/* Opens a page in Chromium, runs a script with the helpers of browser.js once it has loaded, and
 * returns the lines that the script passed to say(). Any uncaught error is among them. */
char *in_browser(const char *page, const char *script);
/* The same for a function in one of this folder's files. */
char *drive_page(const char *page, const char *file, const char *function);
