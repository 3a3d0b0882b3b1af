/* What the tests of installing share. */
#pragma once

#include "harness/test.h"

/* What is installed is never the sanitized program, so running these again would show nothing. */
#ifdef __SANITIZE_ADDRESS__
#define INSTALL_TEST(name) TEST_IN("", name)
#else
#define INSTALL_TEST(name) TEST(name)
#endif

/* Runs make in the project, which must succeed. $HERE is the test's folder. */
void run_make(const char *arguments);
