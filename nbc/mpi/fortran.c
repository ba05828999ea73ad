/* Looks through the names that loaded objects import. */
#include "nbc/mpi/layer.h"

#include <link.h>
#include <string.h>

/* The procedures of mpi_f08 are linked as mpi_name_f08_ or mpi_name_f08ts_. MPI's own libraries,
 * which define them, are passed over. */
static int names_f08(struct dl_phdr_info *object, size_t size, void *unused)
{
    const char *names = NULL;
    size_t length = 0;

    (void)size, (void)unused;
    for (int i = 0; i < object->dlpi_phnum && !strstr(object->dlpi_name, "/libmpi"); i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *d = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
             d->d_tag != DT_NULL; d++) {
            if (d->d_tag == DT_STRTAB) /* the loader relocates it, except in read-only sections */
                names = (const char *)(d->d_un.d_ptr +
                                       (d->d_un.d_ptr < object->dlpi_addr ? object->dlpi_addr : 0));
            else if (d->d_tag == DT_STRSZ)
                length = d->d_un.d_val;
        }
    }
    for (size_t at = 0; names && at < length; at += strlen(names + at) + 1)
        if (strncmp(names + at, "mpi_", 4) == 0 && strstr(names + at, "_f08"))
            return 1;
    return 0;
}

bool layer_finds_f08(void)
{
    return dl_iterate_phdr(names_f08, NULL);
}
