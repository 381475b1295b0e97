/* All that a C test needs. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "check.h"
#include "engine.h"
#include "lifetimes.h"
#include "model.h"
#include "random.h"
#include "scratch.h"
#include "shortcuts.h"
#include "types.h"
#include "usage.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Starts a test function that has no use for cmocka's state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
