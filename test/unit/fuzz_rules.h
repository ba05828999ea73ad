#pragma once

#include "nbc/base/rules.h"

typedef struct {
    nbc_ruleset set;
    int complaints;
    char why[2 * NBC_MESSAGE_CHARS]; /* the last, after its line's number */
} reading;

reading read_rules(const char *text, size_t length);

/* For the caller to free. */
char *print_rules(const nbc_ruleset *set);

/* Aborts if the input shows a fault. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
