#include "sched/shm/node.h"

#include "sched/file_limit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

nbc_endpoint nbc_node, nbc_loopback;
static nbc_shm_card own_card;

/* Without a descriptor the memory is private. */
static nbc_segment *map(int descriptor)
{
    void *memory = mmap(NULL, NBC_MAPPED_BYTES, PROT_READ | PROT_WRITE,
                        descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED,
                        descriptor, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

/* Pages are claimed before their use, so that a shortage is an error here and not a SIGBUS later.
 */
static bool claim(size_t bytes)
{
    return bytes <= nbc_file_limit() && !fallocate(own_card.descriptor, 0, 0, (off_t)bytes);
}

nbc_shm_card nbc_node_open(uint64_t identity)
{
    if (nbc_node.identity)
        return own_card;

    const int descriptor = own_card.descriptor = memfd_create("nbc", MFD_CLOEXEC);
    struct stat file;

    nbc_node.identity = (identity | 1) & ~NBC_UNREACHABLE;
    nbc_node.claim = claim;
    if (descriptor >= 0 && !fchmod(descriptor, S_IRUSR | S_IWUSR) && claim(sizeof(nbc_segment)) &&
        !fstat(descriptor, &file))
        nbc_node.segment = map(descriptor);
    if (descriptor >= 0 && !nbc_node.segment)
        close(descriptor);
    own_card = nbc_node.segment ? (nbc_shm_card){nbc_node.identity, file.st_dev, file.st_ino,
                                                 getpid(), descriptor}
                                : (nbc_shm_card){0};
    return own_card;
}

static nbc_segment *map_peer(const nbc_shm_card *card)
{
    char path[64];
    struct stat file;

    /* Seen from another process namespace, the path may lead to some stranger's file. */
    snprintf(path, sizeof path, "/proc/%d/fd/%d", card->pid, card->descriptor);
    if (stat(path, &file) || file.st_dev != card->device || file.st_ino != card->inode)
        return NULL;

    const int descriptor = open(path, O_RDWR | O_CLOEXEC);

    if (descriptor < 0)
        return NULL;

    nbc_segment *segment = map(descriptor);

    close(descriptor);
    return segment;
}

nbc_link *nbc_node_link(const nbc_shm_card *card)
{
    for (int i = 0; i < nbc_node.nlinks; i++)
        if (nbc_node.links[i].identity == card->identity)
            return &nbc_node.links[i];
    return NULL;
}

nbc_link *nbc_node_reach(const nbc_shm_card *card, bool single_copy)
{
    nbc_link *known = nbc_node_link(card);

    if (known || !nbc_node.segment || !card->identity || card->identity == nbc_node.identity ||
        nbc_node.nlinks == NBC_SHM_PEERS)
        return known;
    return nbc_link_add(&nbc_node, card->identity, map_peer(card), single_copy ? card->pid : 0);
}

nbc_link *nbc_node_link_to_self(void)
{
    if (!nbc_loopback.segment && (nbc_loopback.segment = map(-1))) {
        nbc_loopback.identity = 1;
        nbc_link_confirm(nbc_link_add(&nbc_loopback, 1, nbc_loopback.segment, 0));
    }
    return nbc_loopback.segment ? nbc_loopback.links : NULL;
}

static void close_endpoint(nbc_endpoint *endpoint)
{
    nbc_endpoint_clear(endpoint);
    for (int i = 0; i < endpoint->nlinks; i++)
        if (endpoint->links[i].theirs && endpoint->links[i].theirs != endpoint->segment)
            munmap(endpoint->links[i].theirs, NBC_MAPPED_BYTES);
    if (endpoint->segment)
        munmap(endpoint->segment, NBC_MAPPED_BYTES);
    memset(endpoint, 0, offsetof(nbc_endpoint, links));
}

void nbc_node_close(void)
{
    if (nbc_node.segment)
        close(own_card.descriptor);
    close_endpoint(&nbc_node);
    close_endpoint(&nbc_loopback);
    own_card = (nbc_shm_card){0};
}
