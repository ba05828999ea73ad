#include "nbc/base/number.h"
#include "test/unit/suites.h"

enum { REFUSED = -99 };

typedef struct {
    const char *text;
    int64_t value;
} sample;

static void try_all(bool (*parse)(const char *, int64_t *), const sample *samples, int count)
{
    for (const sample *s = samples; s < samples + count; s++) {
        int64_t value;

        ck_assert_msg((parse(s->text, &value) ? value : REFUSED) == s->value, "\"%s\"", s->text);
    }
}

START_TEST(sizes)
{
    static const sample samples[] = {
        {"0", 0},
        {"-1", -1},
        {"010", 10},
        {"64k", 65536},
        {"2 MiB", 2097152},
        {"4G", 4294967296},
        {"7B", 7},
        {"", REFUSED},
        {"K", REFUSED},
        {"1.5M", REFUSED},
        {"1e3", REFUSED},
        {"0x10", REFUSED},
        {"8 8", REFUSED},
        {"99999999999999999999", REFUSED},
        {"9999999999999G", REFUSED},
    };

    try_all(nbc_parse_number, samples, NBC_COUNT(samples));
}
END_TEST

START_TEST(seconds)
{
    static const sample samples[] = {
        {"0", 0},        {"60", 60000},    {"0.5", 500},     {".25", 250},
        {"2.", 2000},    {"1.0019", 1001}, {"", REFUSED},    {".", REFUSED},
        {"-1", REFUSED}, {"1,5", REFUSED}, {"nan", REFUSED}, {"99999999999", REFUSED},
    };

    try_all(nbc_parse_seconds, samples, NBC_COUNT(samples));
}
END_TEST

void add_numbers_tests(TCase *tests)
{
    tcase_add_test(tests, sizes);
    tcase_add_test(tests, seconds);
}
