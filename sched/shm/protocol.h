/* What the writing and the reading half of a link share. */
#ifndef NBC_SCHED_SHM_PROTOCOL_H
#define NBC_SCHED_SHM_PROTOCOL_H

#include "sched/lock.h"
#include "sched/shm/link.h"

#include <string.h>
#include <utlist.h>

enum {
    WHOLE,   /* a short message */
    OFFER,   /* the start of a long one, answered by one of the next two */
    ACCEPT,  /* send this many bytes as fragments */
    RELEASE, /* the receiver needs nothing more */
    FRAGMENT,
};

/* A packet that came before its receive. Its cell, if any, stays taken. */
typedef struct nbc_stray {
    nbc_packet packet;
    struct nbc_stray *prev, *next;
} stray;

static inline void hold(nbc_link *link)
{
    link->open++;
    link->endpoint->active[link->index / 64] |= (uint64_t)1 << link->index % 64;
}

static inline void finish(nbc_link *link, nbc_message *message)
{
    if (--link->open == 0)
        link->endpoint->active[link->index / 64] &= ~((uint64_t)1 << link->index % 64);
    message->done(message);
}

static inline void announce(nbc_link *link, nbc_message *message, uint8_t kind)
{
    message->owes = kind;
    DL_APPEND(link->announcing, message);
}

static inline void copy_inline(void *into, const void *from, size_t bytes)
{
    if (bytes == sizeof(double))
        memcpy(into, from, sizeof(double));
    else if (bytes > 0)
        memcpy(into, from, bytes);
}

/* Each does a bounded share of one queue's work, and returns whether anything moved. */
bool nbc_link_read(nbc_link *link);
NBC_OUTLINED bool nbc_link_pull(nbc_link *link);
NBC_OUTLINED bool nbc_link_announce(nbc_link *link);
NBC_OUTLINED bool nbc_link_stream(nbc_link *link);

#endif
