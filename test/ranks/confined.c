/* Shared memory where the system gets in its way. Each test needs a fresh process. */
#define SUITE "confined"
#include "test/ranks/exercise.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { ODD_RANK = 1 };

static void deny(unsigned system_call, unsigned error)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){NBC_COUNT(filter), filter}) == 0);
}

/* Puts a file system of one page over `path`, for this process alone. */
static void cover(const char *path)
{
    EXPECT(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    EXPECT(mount("none", path, "tmpfs", 0, "size=4k") == 0);
}

/* Results must be right on several communicators, and all other pairs must still share memory. */
static void expect_sharing(bool odd_rank_shares)
{
    const int near = odd_rank_shares ? world_size - 1 : world_rank == ODD_RANK ? 0 : world_size - 2;

    for (int turn = 0; turn < 3; turn++) {
        MPI_Comm comm = duplicate_world(NULL, NULL);
        const uint64_t before = counter(NBC_COUNT_SHARED_MESSAGES);

        exercise_run((scenario){{NBC_ID_alltoall, world_size, .count = 50000}, comm}, false);
        EXPECT(counter(NBC_COUNT_SHARED_MESSAGES) - before == 2 * (uint64_t)near);
        exercise_run((scenario){{NBC_ID_allreduce, world_size, .count = 50000}, comm}, false);
        MPI_Comm_free(&comm);
    }
}

TEST(switched_off_on_one_rank, 3)
{
    if (world_rank == ODD_RANK)
        setenv("NBC_SHM", "0", 1);
    expect_sharing(false);
}

TEST(anonymous_files_denied, 3)
{
    if (world_rank == ODD_RANK)
        deny(SYS_memfd_create, EPERM);
    expect_sharing(false);
}

TEST(no_memory_for_the_segment, 3)
{
    if (world_rank == ODD_RANK)
        deny(SYS_fallocate, ENOSPC);
    expect_sharing(false);
}

TEST(files_are_limited_in_size, 3)
{
    int out[8] = {0}, in[8];

    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD); /* MPI needs files too */
    if (world_rank == ODD_RANK)
        EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2L * MIB, 2L * MIB}) == 0);
    expect_sharing(false);
}

TEST(single_copy_denied, 3)
{
    deny(SYS_process_vm_readv, EPERM);
    expect_sharing(true);
}

/* The others can map the odd rank's segment, but it cannot map theirs. MPI connects beforehand, as
 * it may need /proc too. */
TEST(peers_out_of_reach, 3)
{
    int out[8] = {0}, in[8];

    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
    if (world_rank == ODD_RANK)
        cover("/proc");
    expect_sharing(false);
}

TEST(dev_shm_full, 3)
{
    cover("/dev/shm");

    const int filler = open("/dev/shm/filler", O_CREAT | O_WRONLY, S_IRWXU);

    EXPECT(fallocate(filler, 0, 0, 4L * KIB) == 0 && fallocate(filler, 0, 0, 8L * KIB) != 0);
    expect_sharing(true);
    close(filler);
}

TEST(dev_shm_missing, 3)
{
    cover("/dev");
    EXPECT(access("/dev/shm", F_OK) != 0);
    expect_sharing(true);
}

/* A file with no link has no name, so no exit, abort or kill can leave it behind. */
TEST(the_segment_is_private_nameless_and_bounded, 3)
{
    DIR *descriptors = opendir("/proc/self/fd");
    int found = 0;

    EXPECT(descriptors);
    expect_sharing(true);
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char target[64] = "";
        struct stat file;

        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) < 0 ||
            !strstr(target, "memfd:nbc"))
            continue;
        EXPECT(fstatat(dirfd(descriptors), entry->d_name, &file, 0) == 0);
        EXPECT(file.st_nlink == 0 && (file.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
               file.st_size <= 4L * MIB);
        found++;
    }
    closedir(descriptors);
    EXPECT(found == 1);
}

/* Whether the kernel lets this rank read the other's memory at all. */
static bool may_read_peer(void)
{
    struct {
        pid_t pid;
        void *address;
    } mine = {getpid(), &world_size}, all[2];
    int size = 0;

    RUN(NBC_Iallgather, &mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, MPI_COMM_WORLD);

    int allowed =
        syscall(SYS_process_vm_readv, all[!world_rank].pid, &(struct iovec){&size, sizeof size}, 1,
                &(struct iovec){all[!world_rank].address, sizeof size}, 1, 0) > 0;

    RUN(NBC_Iallreduce, MPI_IN_PLACE, &allowed, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return allowed;
}

/* A receiver tries both ways within its first few messages, whichever is the faster. */
TEST(a_long_message_is_copied_once, 2)
{
    enum { ITEMS = 16 * KIB, ITEM_BYTES = 16 };

    EXPECT(world_size == 2);
    if (!may_read_peer()) {
        test_skip("the kernel refuses process_vm_readv");
        return;
    }
    for (int turn = 0; turn < 8; turn++)
        exercise_run((scenario){{NBC_ID_alltoall, world_size, .count = ITEMS}, MPI_COMM_WORLD},
                     false);
    if (setting_is("NBC_SINGLE_COPY", "0"))
        EXPECT(remote_reads == 0);
    else
        EXPECT(remote_reads > 0 && remote_bytes == remote_reads * ITEMS * ITEM_BYTES);
}
