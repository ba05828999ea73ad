#include "sched/shm/node.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

nbc_endpoint nbc_node;
static nbc_shm_card own_card;

static nbc_segment *map(int descriptor)
{
    void *memory =
        mmap(NULL, sizeof(nbc_segment), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

nbc_shm_card nbc_node_open(uint64_t identity)
{
    if (nbc_node.identity)
        return own_card;

    const int descriptor = memfd_create("nbc", MFD_CLOEXEC);
    struct stat file;

    nbc_node.identity = identity;
    /* Pages are claimed now, so that a shortage is an error here and not a SIGBUS later. */
    if (descriptor >= 0 && !fchmod(descriptor, S_IRUSR | S_IWUSR) &&
        !fallocate(descriptor, 0, 0, sizeof(nbc_segment)) && !fstat(descriptor, &file))
        nbc_node.segment = map(descriptor);
    if (nbc_node.segment)
        own_card = (nbc_shm_card){identity, file.st_dev, file.st_ino, getpid(), descriptor};
    else if (descriptor >= 0)
        close(descriptor);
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

void nbc_node_close(void)
{
    nbc_endpoint_clear(&nbc_node);
    for (int i = 0; i < nbc_node.nlinks; i++)
        if (nbc_node.links[i].theirs)
            munmap(nbc_node.links[i].theirs, sizeof(nbc_segment));
    if (nbc_node.segment) {
        munmap(nbc_node.segment, sizeof(nbc_segment));
        close(own_card.descriptor);
    }
    nbc_node = (nbc_endpoint){0};
    own_card = (nbc_shm_card){0};
}
