/* The verbs but those of cli/report. argv[0] is the verb, and each returns the exit status. */
#pragma once

int experiment_verb(int argc, char **argv);
int experiment_start_verb(int argc, char **argv);
int run_verb(int argc, char **argv);
int top_verb(int argc, char **argv);
int points_verb(int argc, char **argv);
int doctor_verb(int argc, char **argv);
int watches_verb(int argc, char **argv);
int gpu_events_verb(int argc, char **argv);
int gpu_objects_verb(int argc, char **argv);
int gpu_disasm_verb(int argc, char **argv);
