#include <nbc.h>

int NBC_Get_version(void)
{
    return NBC_VERSION;
}
