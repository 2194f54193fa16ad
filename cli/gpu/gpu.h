/* causalctl gpu: events, code objects and their instructions. */
#pragma once

int verb_gpu(int argc, char **argv);

int gpu_verb_events(int argc, char **argv);
int gpu_verb_objects(int argc, char **argv);
int gpu_verb_disasm(int argc, char **argv);
