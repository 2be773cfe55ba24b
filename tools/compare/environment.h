/* Each command has an environment of its own, which becomes ours while we start it. */
#ifndef THREADSTAT_COMPARE_ENVIRONMENT_H
#define THREADSTAT_COMPARE_ENVIRONMENT_H

struct saved_environment {
    char **entries; /* ends with NULL */
};

struct saved_environment environment_save(void);
void environment_restore(const struct saved_environment *saved);
void environment_release(struct saved_environment *saved);

#endif
