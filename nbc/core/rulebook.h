/* The tuning file: the user's rules, which come before the built-in ones. docs/tuning.md gives its
 * format. */
#ifndef NBC_NBC_RULEBOOK_H
#define NBC_NBC_RULEBOOK_H

#include "coll/coll.h"

#include <stdio.h>

enum { NBC_RULEBOOK_FORMAT = 1, NBC_RULEBOOK_BYTES = MIB };

/* Starts out all zero. */
typedef struct {
    nbc_rule *rules[NBC_NCOLLECTIVES];
    int count[NBC_NCOLLECTIVES];
    uint64_t digest; /* of the rules alone, however they were spelled; 0 for none */
} nbc_rulebook;

/* `line` is 0 for a fault of the whole file, from which nothing is then taken. A bad line is only
 * left out. */
typedef void nbc_complaint(void *context, int line, const char *why);

void nbc_rulebook_read(nbc_rulebook *book, FILE *stream, nbc_complaint *complain, void *context);
void nbc_rulebook_clear(nbc_rulebook *book);

void nbc_rulebook_print(const nbc_rulebook *book, FILE *stream);

/* Writes one line, without its end. */
void nbc_rule_print(FILE *stream, nbc_collective_id id, const nbc_rule *rule);

#endif
