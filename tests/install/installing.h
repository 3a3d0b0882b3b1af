/* What the tests of installing share. */
#pragma once

#include "harness/test.h"

/* Runs make in the project, which must succeed. $HERE is the test's folder. */
void run_make(const char *arguments);
