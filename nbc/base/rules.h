/* The tuning file: the user's rules, which come before the built-in ones. docs/tuning.md gives its
 * format. */
#pragma once

#include "coll/coll.h"

#include <stdio.h>

enum { NBC_RULESET_FORMAT = 1, NBC_RULESET_BYTES = MIB };

/* Starts out all zero. */
typedef struct {
    nbc_rule *rules[NBC_NCOLLECTIVES];
    int count[NBC_NCOLLECTIVES];
    uint64_t digest; /* of the rules alone, however they were spelled; 0 for none */
} nbc_ruleset;

/* `line` is 0 for a fault of the whole file, from which nothing is then taken. A bad line is only
 * left out. */
typedef void nbc_complaint(void *context, int line, const char *why);

void nbc_ruleset_read(nbc_ruleset *set, FILE *stream, nbc_complaint *complain, void *context);
void nbc_ruleset_clear(nbc_ruleset *set);

void nbc_ruleset_print(const nbc_ruleset *set, FILE *stream);

/* Writes one line, without its end. */
void nbc_rule_print(FILE *stream, nbc_collective_id id, const nbc_rule *rule);
