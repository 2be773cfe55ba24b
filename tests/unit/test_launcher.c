/* Launchers by their documented variables. tests/command/test_mpi.py starts real ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>

#include "config/launcher.h"

#define ENVIRONMENT(...) ((char *const *)(const char *const[]){__VA_ARGS__, NULL})
#define SLURM_STEP "SLURM_JOB_ID=77", "SLURM_STEP_ID=3", "SLURM_STEP_NUM_TASKS=8"
#define OPEN_MPI "OMPI_COMM_WORLD_SIZE=4", "PMIX_NAMESPACE=1308360705"

static void assert_launch(char *const *environment, int rank, int local_rank, int size)
{
    struct launch launch;
    assert_true(launcher_find_rank(environment, &launch));
    assert_memory_equal(&launch, (&(struct launch){rank, local_rank, size}), sizeof(launch));
}

static bool same_run(char *const *one, char *const *other)
{
    char ids[2][RUN_ID_SIZE];
    launcher_name_run(one, ids[0]);
    launcher_name_run(other, ids[1]);
    assert_int_equal(strspn(ids[0], "abcdefghijklmnopqrstuvwxyz0123456789-"), strlen(ids[0]));
    return strcmp(ids[0], ids[1]) == 0;
}

static void the_innermost_launcher_gives_the_rank(void **state)
{
    (void)state;
    assert_launch(ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=5", "SLURM_LOCALID=1"), 5, 1, 8);
    assert_launch(ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=5", "PMI_RANK=5", "PMI_JOBID=77"), 5, -1,
                  8);
    assert_launch(
        ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=5", "PMIX_RANK=5", "PMIX_NAMESPACE=slurm.pmix.77.3"),
        5, -1, 8);
    assert_launch(ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=0", OPEN_MPI, "OMPI_COMM_WORLD_RANK=3",
                              "OMPI_COMM_WORLD_LOCAL_RANK=2"),
                  3, 2, 4);
    assert_launch(
        ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=0", "PMI_RANK=6", "PMI_SIZE=16", "MPI_LOCALRANKID=2"),
        6, 2, 16);
    assert_launch(ENVIRONMENT("PMIX_RANK=2", "PMIX_NAMESPACE=prte-n1-9@1"), 2, -1, -1);
}

static void scripts_shells_and_stray_variables_are_no_ranks(void **state)
{
    (void)state;
    struct launch launch;
    assert_false(launcher_find_rank(NULL, &launch));
    assert_false(launcher_find_rank(ENVIRONMENT("SLURM_JOB_ID=77", "SLURM_PROCID=0"), &launch));
    assert_false(
        launcher_find_rank(ENVIRONMENT("SLURM_STEP_ID=4294967290", "SLURM_PROCID=0"), &launch));
    assert_false(launcher_find_rank(ENVIRONMENT("PMI_RANK=0"), &launch));
    assert_false(launcher_find_rank(ENVIRONMENT("OMPI_COMM_WORLD_RANK=-1"), &launch));
    assert_false(launcher_find_rank(ENVIRONMENT("OMPI_COMM_WORLD_RANK="), &launch));
}

static void ranks_share_a_name_and_launches_do_not(void **state)
{
    (void)state;
    char *const *slurm = ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=0");
    assert_true(same_run(slurm, ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=7")));
    assert_false(same_run(slurm, ENVIRONMENT("SLURM_STEP_ID=4", SLURM_STEP, "SLURM_PROCID=0")));
    assert_false(
        same_run(slurm, ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=0", "SLURM_RESTART_COUNT=1")));

    char *const *open_mpi = ENVIRONMENT(OPEN_MPI, "OMPI_COMM_WORLD_RANK=0");
    assert_true(same_run(open_mpi, ENVIRONMENT(OPEN_MPI, "OMPI_COMM_WORLD_RANK=1", SLURM_STEP)));
    assert_false(same_run(open_mpi, ENVIRONMENT(OPEN_MPI, "OMPI_COMM_WORLD_RANK=0",
                                                "OMPI_MCA_orte_precondition_transports=ab-cd")));

    char *const *alone = ENVIRONMENT("SLURM_STEP_NUM_TASKS=1", SLURM_STEP, "SLURM_PROCID=0");
    assert_false(same_run(alone, alone));
}

static void pals_and_flux_give_ranks_and_a_name(void **state)
{
    (void)state;
    char *const *pals = ENVIRONMENT("PALS_APID=6f1c-9a", "PALS_RANKID=5", "PALS_LOCAL_RANKID=1");
    assert_launch(pals, 5, 1, -1);
    assert_true(same_run(pals, ENVIRONMENT("PALS_APID=6f1c-9a", "PALS_RANKID=0", "PBS_JOBID=3")));
    assert_false(same_run(pals, ENVIRONMENT("PALS_APID=77e0-02", "PALS_RANKID=5")));
    assert_launch(ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=5", "PALS_APID=77.3", "PALS_RANKID=5"), 5,
                  -1, 8);

    /* srun starts Flux's brokers, and Flux the ranks. */
    char *const *flux = ENVIRONMENT(SLURM_STEP, "SLURM_PROCID=0", "FLUX_JOB_ID=f3ETx",
                                    "FLUX_TASK_RANK=3", "FLUX_TASK_LOCAL_ID=2", "FLUX_JOB_SIZE=4");
    assert_launch(flux, 3, 2, 4);
    assert_true(same_run(flux, ENVIRONMENT(SLURM_STEP, "FLUX_JOB_ID=f3ETx", "FLUX_TASK_RANK=0")));
    assert_false(same_run(flux, ENVIRONMENT(SLURM_STEP, "FLUX_JOB_ID=f38rB", "FLUX_TASK_RANK=3")));

    struct launch launch;
    assert_false(launcher_find_rank(ENVIRONMENT("PALS_RANKID=0", "FLUX_TASK_RANK=0"), &launch));
}

static void stamp_now(char stamp[RUN_ID_SIZE])
{
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, RUN_ID_SIZE, "%Y%m%d-%H%M%S", gmtime_r(&now.tv_sec, &utc));
}

static void new_names_tell_the_time_and_sort_by_it(void **state)
{
    (void)state;
    char before[RUN_ID_SIZE], first[RUN_ID_SIZE], second[RUN_ID_SIZE], after[RUN_ID_SIZE];
    stamp_now(before);
    launcher_name_run(NULL, first);
    nanosleep(&(struct timespec){.tv_nsec = 2000}, NULL);
    launcher_name_run(NULL, second);
    stamp_now(after);
    assert_true(strcmp(before, first) < 0 && strcmp(first, second) < 0);
    assert_true(strncmp(second, after, strlen(after)) <= 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_launcher_gives_the_rank),
        cmocka_unit_test(scripts_shells_and_stray_variables_are_no_ranks),
        cmocka_unit_test(ranks_share_a_name_and_launches_do_not),
        cmocka_unit_test(pals_and_flux_give_ranks_and_a_name),
        cmocka_unit_test(new_names_tell_the_time_and_sort_by_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
