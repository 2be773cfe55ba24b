/* The `doctor` subcommand. */
#ifndef THREADSTAT_DOCTOR_H
#define THREADSTAT_DOCTOR_H

int command_doctor(int argc, char **argv);

#endif
